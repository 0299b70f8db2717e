#pragma once

#include <map>
#include <optional>
#include <set>

#include "actors/manager/container_orders.h"
#include "actors/manager/node/node_containers.h"
#include "actors/manager/node/node_session.h"

namespace heddle {

// Carries applications' orders to a node, and its containers' statuses back. It passes only
// launches that have a grant, and stops the containers that nobody owns.
class NodeRelay {
 public:
  NodeRelay(Context& context, Alarm& alarm, const NodeSettings& settings,
            const NodeMembership& membership, NodeContainers& containers,
            const std::unique_ptr<NodeSession>& session)
      : context_(context),
        alarm_(alarm),
        settings_(settings),
        membership_(membership),
        containers_(containers),
        session_(session),
        promotions_(context, alarm) {}

  void take_launch(const Address& application, const Message& message);
  void take_stop(const Address& application, wire::StopOrder::Reader order);
  void read_logs(const Message& message);

  void take_statuses(const std::vector<Message>& statuses);
  // Call before the node reports its full list, which shows which strays remain.
  void forget_strays() { strays_.clear(); }
  void stop_all(const StopReason& reason);

  // Tells the applications whose orders were put off to resend them. Call after an answer from the
  // scheduler, which may have brought the grants that they lacked.
  void wake_applications();
  void promote();
  void send_forgettable();
  void tick();

 private:
  bool can_relay(const Address& application, uint64_t container, uint64_t generation);
  void tell(ApplicationId application, std::span<const Message> statuses);
  void disown(wire::Assignment::Reader assignment, const StopReason& reason);
  bool may_be_unknown(const Message& status) const;
  void remind_applications();

  Context& context_;
  Alarm& alarm_;
  const NodeSettings& settings_;
  const NodeMembership& membership_;
  NodeContainers& containers_;
  const std::unique_ptr<NodeSession>& session_;  // Null until the node's actor opens one.
  Backoff promotions_;
  std::optional<Time> next_reminder_;
  std::map<ContainerId, Message> strays_;  // A Stop for each live container that has no owner.
  std::set<Address> kept_waiting_;
};

}  // namespace heddle
