#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>

#include "actors/manager/node/node_membership.h"
#include "actors/manager/node/node_session.h"
#include "actors/manager/node/node_settings.h"
#include "actors/runtime/resender.h"
#include "messages/internal/manager.capnp.h"
#include "policies/node/container_table.h"
#include "policies/node/reconciler.h"

namespace heddle {

// Carries applications' orders and the node's reports to the reconciler, and sends out what it
// decides. All of a node's traffic with applications is here, with the timers that repeat it.
class NodeRelay {
 public:
  NodeRelay(Context& context, Alarm& alarm, const NodeSettings& settings,
            const NodeMembership& membership, NodeContainerTable& containers,
            Reconciler& reconciler, const std::unique_ptr<NodeSession>& session)
      : context_(context),
        alarm_(alarm),
        settings_(settings),
        membership_(membership),
        containers_(containers),
        reconciler_(reconciler),
        session_(session),
        promotions_(context, alarm) {}

  void take_launch(const Address& application, const Message& message);
  void take_stop(const Address& application, wire::StopOrder::Reader order);
  void end_application(ApplicationId id);
  void take_signal(const Address& application, const Message& order);
  void read_logs(const Message& message);
  void stop_all(const StopReason& reason);

  void take_update(ContainerUpdate update);
  // Tells the applications the reconciler's news, and repeats to the node the stops that it owes.
  void pass_on_news();
  // An application announces its end, but that message may be lost. So those that keep files on the
  // node, and run nothing there, are asked now and then.
  void poll_idle_applications();

  // Tells the applications whose orders were put off to resend them. Call after an answer from the
  // scheduler, which may have brought the grants that they lacked.
  void wake_applications();
  void promote();
  void send_forgettable();
  void tick();

 private:
  bool can_relay(const Address& application, ContainerId id, uint64_t generation);
  bool tell(const Address& application, std::span<const ContainerStatus> statuses);
  void tell_applications(std::vector<ContainerStatus> news);
  void send_stops();

  Context& context_;
  Alarm& alarm_;
  const NodeSettings& settings_;
  const NodeMembership& membership_;
  NodeContainerTable& containers_;
  Reconciler& reconciler_;
  const std::unique_ptr<NodeSession>& session_;  // Null until the node's actor opens one.
  Backoff promotions_;
  std::optional<Time> next_reminder_;
  std::optional<Time> next_poll_;
  std::set<Address> kept_waiting_;
};

}  // namespace heddle
