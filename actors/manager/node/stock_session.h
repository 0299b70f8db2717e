#pragma once

#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "actors/manager/epoch.h"
#include "actors/manager/live_keys.h"
#include "actors/manager/node/master_launches.h"
#include "actors/manager/node/node_session.h"
#include "actors/manager/node/node_settings.h"
#include "actors/manager/sessions/sessions.h"
#include "actors/runtime/alarm.h"
#include "messages/internal/tracker.capnp.h"
#include "policies/node/foreign_work.h"

namespace heddle {

// The session with a stock NodeManager, in Hadoop's resource tracker protocol. The node calls and
// the manager answers, so every order but a master's launch waits in an outbox for a heartbeat.
// While the outbox is empty, the gateway answers the heartbeats that bring no news.
class StockSession final : public NodeSession {
 public:
  StockSession(Context& context, Alarm& alarm, const NodeSettings& settings,
               const Membership& membership, const Epoch& epoch, const LiveKeys& keys,
               const SharedSessions& sessions, Duration heartbeat, Duration swap_patience);

  static bool is_for_it(const Message& message);

  bool receive(const Address& from, const Message& message) override;
  void reply(bool has_repeats) override;
  void await_report() override { take_session_back(); }

  void launch(const Message& launch) override;
  void stop(const StopOrder& order) override;
  void forget(std::span<const FullContainerId> containers) override;
  void end_application(ApplicationId id) override;
  void signal(const Message& order) override;

  void resync() override;
  void follow_settings() override;
  void tick() override;

  bool in_step() const override { return stage_ == Stage::in_step; }
  std::optional<Time> silent_since() const override;
  NodeHealth health() const override;
  bool serves_files() const override { return true; }
  bool holds_foreign_work() const override { return !foreign_.applications().empty(); }

 private:
  enum class Stage {
    unregistered,
    resyncing,   // It has been told to register.
    registered,  // Its first heartbeat will show that it has the keys.
    in_step,
  };
  struct Outbox {
    std::set<FullContainerId> stop;
    std::vector<FullContainerId> forget;
    std::set<ApplicationId> ended_applications;
    std::vector<Message> signals;

    bool empty() const {
      return stop.empty() && forget.empty() && ended_applications.empty() && signals.empty();
    }
  };

  Message bare_answer(wire::StockAnswer::Action action, const std::string& why) const;
  Message answer_registration(wire::StockRegistration::Reader registration);
  void take_heartbeat(const Address& from, const Message& message);
  void take_list(capnp::List<wire::StockContainer>::Reader containers,
                 ContainerUpdate::Scope scope);
  void take_container(wire::StockContainer::Reader container, const FullContainerId& id);
  std::shared_ptr<const ContainerSpec> spec_of(wire::StockContainer::Reader container);
  void take_foreign(std::vector<FullContainerId> running);
  void order_foreign_work();
  void take_condition(wire::StockHeartbeat::Reader heartbeat);
  void write_new_capacity(wire::StockAnswer::Builder answer);
  void heard();
  void take_session_back();

  Context& context_;
  Alarm& alarm_;
  const NodeSettings& settings_;
  const Membership& membership_;
  const Epoch& epoch_;
  const LiveKeys& keys_;
  const Duration heartbeat_;
  const Duration swap_patience_;
  Session session_;
  ContainerSpecs specs_;
  std::shared_ptr<const ContainerSpec> last_spec_;
  MasterLaunches launches_{context_};
  ForeignWork foreign_;
  Time next_swap_question_{};

  Stage stage_ = Stage::unregistered;
  int32_t response_id_ = 0;
  std::optional<std::pair<Address, Message>> unanswered_;  // A heartbeat, and who brought it.
  Message last_answer_;  // The last heartbeat's answer, resent if the node retries.
  Outbox outbox_;
  NamedResources declared_capacity_;
  NamedResources told_capacity_;
  bool capacity_in_doubt_ = false;

  Time last_heard_ = context_.now();
  bool silent_ = true;
  NodeHealth own_health_;
  std::optional<MeasuredUse> use_;
  Time next_use_{};
  bool changed_ = false;  // Whether the message being handled changed anything.
};

}  // namespace heddle
