#pragma once

#include "actors/manager/application/workload.h"

namespace heddle {

// Answers clients' calls about one application, holding each until its answer is ready.
class ApplicationDesk {
 public:
  ApplicationDesk(const ApplicationParts& parts, Workload& workload)
      : context_(parts.context),
        alarm_(parts.alarm),
        environment_(parts.environment),
        state_(parts.state),
        workload_(workload) {}

  void take_call(wire::Call::Reader call);
  void take_submission(capnp::Text::Reader reply_to, capnp::Text::Reader user);
  void take_move(wire::MoveAdmitted::Reader move);
  void take_standing(wire::Standing::Reader standing);
  // Sends the refusal to every waiting caller. For a submission that could not be stored.
  void refuse_all(const Message& refusal);
  void answer_what_is_ready();
  // True if a client's kill is yet to be logged. That event names the client, and takes the place
  // of the usual log line for the end.
  bool has_kill_to_record() const { return !kill_event_.empty(); }

  bool idle() const { return waiting_.empty(); }

 private:
  enum class Awaits { first_commit, committed_end, committed_change, change, view, reasons };
  struct Waiter {
    Awaits awaits;
    Address client;
    uint64_t since_version = 0;
    Time deadline = Time::max();
    bool with_containers = false;
  };

  // These throw InputError.
  void serve(wire::Call::Reader call);
  void change(wire::Call::Reader call);
  void kill(wire::Call::Reader call, std::string_view reason);
  void ask_to_move(wire::Call::Reader call);
  void set_priority(wire::Call::Reader call);
  void set_deadline(Time deadline);
  void require_right(wire::Call::Reader call, std::string_view deed,
                     capnp::Text::Reader list) const;

  void wait(Waiter waiter);
  void ask_scheduler(bool why);
  void read_logs(wire::Call::Reader call);
  // Null if the waiter must go on waiting.
  Message answer(const Waiter& waiter) const;
  Message report(const Waiter& waiter, std::optional<wire::Standing::Reader> standing) const;

  Context& context_;
  Alarm& alarm_;
  const Environment& environment_;
  ApplicationState& state_;
  Workload& workload_;
  std::vector<Waiter> waiting_;
  std::string kill_event_;  // The kill's event text, held until the kill is committed.
};

// Brings a copy of the committed summary up to date with what is not stored.
void complete_summary(const ApplicationState& state, const Workload& workload, Time now,
                      wire::ApplicationSummary::Builder out);

}  // namespace heddle
