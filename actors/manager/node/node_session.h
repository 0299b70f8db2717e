#pragma once

#include "actors/manager/node/node_settings.h"
#include "messages/link/agent.capnp.h"

namespace heddle {

// What a node has reported since the last take_news(), in one form for agents and stock nodes.
struct NodeNews {
  std::optional<NodeIdentity> registration;  // If present, the lists below are complete.
  std::optional<std::string> label;
  std::vector<Message> statuses;            // Of wire::ContainerStatus.
  std::vector<ApplicationId> applications;  // Those that the node keeps files for.
  Message usage;                            // A wire::NodeUsage.
  std::vector<Message> container_usage;     // Of wire::ContainerUsage.
  bool farewell = false;
};

struct NodeHealth {
  enum class Verdict {
    ready,
    unavailable,  // It takes no work, but what runs there is in no danger.
    sick,         // The node reports itself unhealthy, and masters are told so.
  };
  Verdict verdict = Verdict::ready;
  std::string report;
  Time reported_at{};
};

// A node actor's end of the protocol with an agent, or with a stock NodeManager.
class NodeSession {
 public:
  virtual ~NodeSession() = default;

  // Handles a message from the node, or from a port on its behalf. False if nothing changed.
  virtual bool receive(const Address& from, const Message& message) = 0;
  // Takes one of the orders in agent.capnp.
  virtual void send(const Message& order) = 0;
  // Distrusts what is known of the node, and makes it register again.
  virtual void doubt() = 0;
  virtual void follow_settings() = 0;
  virtual void tick() = 0;

  // Whether the node is registered and none of its reports was missed, so that it can take orders.
  virtual bool in_step() const = 0;
  // When the node was last heard from, or nullopt while it is in touch.
  virtual std::optional<Time> silent_since() const = 0;
  virtual NodeHealth health() const = 0;
  // Whether the node still has containers or files from YARN's manager.
  virtual bool holds_foreign_work() const { return false; }

  std::optional<NodeNews> take_news() { return std::exchange(news_, std::nullopt); }

 protected:
  // Three, plus a margin so that the third heartbeat is not judged at the very moment that it is
  // due.
  static constexpr double kMissedHeartbeats = 3.5;

  NodeNews& news() { return news_ ? *news_ : news_.emplace(); }
  bool has_news() const { return news_.has_value(); }

 private:
  std::optional<NodeNews> news_;
};

}  // namespace heddle
