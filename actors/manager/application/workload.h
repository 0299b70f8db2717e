#pragma once

#include "actors/manager/application/application_state.h"
#include "actors/manager/conversation.h"
#include "actors/manager/environment.h"

namespace heddle {

// What the parts of one application's actor share.
struct ApplicationParts {
  Context& context;
  Alarm& alarm;
  const Environment& environment;
  ApplicationState& state;
  Speaker& speaker;
};

// What an application runs: a job's tasks, or a master and whatever that asks for.
class Workload {
 public:
  virtual ~Workload() = default;

  // Receives the messages that the application does not handle itself, and every tick.
  virtual void receive(const Address& from, const Message& message) = 0;
  virtual void take_answer(wire::ApplicationAnswer::Reader answer, Speaker::Heard heard) = 0;
  // Throws InputError if it has no such attempt.
  virtual void fail_attempt(uint32_t attempt, const std::string& why) = 0;
  // Does whatever the last message has made due.
  virtual void advance() = 0;

  // True if the application has ended but its master is still exiting. Its containers stay in the
  // ledger meanwhile, where they can be preempted.
  virtual bool lingers() const { return false; }
  virtual bool has_demand() const = 0;
  virtual void write_demand(wire::Demand::Builder out, bool snapshot) = 0;

  // Adds the workload's own records to the commit of the application's record.
  virtual void add_to_commit(StoreWork& work) = 0;
  virtual void committed(const std::vector<ContainerId>& containers) = 0;
  // True if the workload has no container on any node, and no call to answer.
  virtual bool idle() const = 0;
  virtual void settle() = 0;

  // Why the application waits, if the cause is one that the scheduler cannot see.
  virtual std::optional<WaitReason> own_wait_reason() const { return std::nullopt; }
  // Adds the progress and the pending resources to a copy of the summary.
  virtual void write_figures(wire::ApplicationSummary::Builder out) const = 0;
  virtual void write_report(wire::ApplicationReport::Builder out) const = 0;
};

}  // namespace heddle
