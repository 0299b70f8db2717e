#pragma once

#include "actors/manager/node/foreign_work.h"
#include "actors/manager/node/node_session.h"
#include "actors/manager/node/stock_containers.h"

namespace heddle {

// The session with a stock NodeManager, in Hadoop's resource tracker protocol. The node calls and
// the manager answers, so every order but a master's launch waits for the next heartbeat.
class StockSession final : public NodeSession {
 public:
  StockSession(Context& context, Alarm& alarm, const NodeSettings& settings,
               const NodeMembership& membership);

  static bool is_for_it(const Message& message);

  bool receive(const Address& from, const Message& message) override;
  void send(const Message& order) override;
  void doubt() override { stage_ = Stage::unregistered; }
  void follow_settings() override;
  void tick() override;

  bool in_step() const override { return stage_ == Stage::in_step; }
  std::optional<Time> silent_since() const override;
  NodeHealth health() const override;
  bool holds_foreign_work() const override { return !foreign_.empty(); }

 private:
  enum class Stage {
    unregistered,
    resyncing,   // It has been told to register.
    registered,  // Its first heartbeat will show that it has the keys.
    in_step,
  };

  Message answer_registration(wire::StockRegistration::Reader registration);
  uint64_t instance_of(wire::StockRegistration::Reader registration);
  Message answer_heartbeat(wire::StockHeartbeat::Reader heartbeat);
  Message next_answer(wire::StockHeartbeat::Reader heartbeat);
  void take_containers(capnp::List<wire::StockContainer>::Reader containers);
  void take_condition(wire::StockHeartbeat::Reader heartbeat);
  void write_new_capacity(wire::StockAnswer::Builder answer);
  void pass_on_statuses();
  void heard();

  Context& context_;
  Alarm& alarm_;
  const NodeSettings& settings_;
  const Environment& environment_ = settings_.environment();
  const NodeMembership& membership_;
  StockContainers containers_{context_, settings_, membership_};
  ForeignWork foreign_{context_, settings_};

  Stage stage_ = Stage::unregistered;
  int32_t response_id_ = 0;
  Message last_answer_;  // The last heartbeat's answer, resent if the node retries.
  std::set<ApplicationId> ended_applications_;
  NamedResources declared_capacity_;
  NamedResources told_capacity_;
  bool capacity_in_doubt_ = false;

  Time last_heard_ = context_.now();
  bool silent_ = true;
  NodeHealth own_health_;
  std::pair<int64_t, int64_t> usage_{-1, -1};
  Time next_usage_{};
  bool changed_ = false;  // Whether the message being handled changed anything.
};

}  // namespace heddle
