#pragma once

#include "actors/manager/node/node_settings.h"
#include "messages/link/agent.capnp.h"

namespace heddle {

// What a node has said since its actor last looked, in the same terms for both kinds.
struct NodeNews {
  std::optional<NodeIdentity> registration;  // With one, the lists below are complete.
  std::optional<std::string> label;
  std::vector<Message> statuses;            // Of wire::ContainerStatus.
  std::vector<ApplicationId> applications;  // It keeps files for them.
  Message usage;                            // A wire::NodeUsage.
  std::vector<Message> container_usage;     // Of wire::ContainerUsage.
  bool farewell = false;
};

struct NodeHealth {
  enum class Verdict {
    ready,
    unavailable,  // It takes no work, but what runs there is in no danger.
    sick,         // By its own account, which masters are told of.
  };
  Verdict verdict = Verdict::ready;
  std::string report;
  Time reported_at{};
};

// A node actor's end of the talk with an agent, or with a stock NodeManager.
class NodeSession {
 public:
  virtual ~NodeSession() = default;

  // Takes what the node, or a port on its behalf, has sent. False if that has changed nothing.
  virtual bool receive(const Address& from, const Message& message) = 0;
  // Takes one of the orders in agent.capnp.
  virtual void send(const Message& order) = 0;
  // Has the node register again.
  virtual void doubt() = 0;
  virtual void follow_settings() = 0;
  virtual void tick() = 0;

  // Whether all that the node has said has been heard, so that it can take orders.
  virtual bool in_step() const = 0;
  // Null while it is in touch.
  virtual std::optional<Time> silent_since() const = 0;
  virtual NodeHealth health() const = 0;
  // Whether it holds anything of another manager's.
  virtual bool holds_foreign_work() const { return false; }

  std::optional<NodeNews> take_news() { return std::exchange(news_, std::nullopt); }

 protected:
  // And a half, so that the third is not judged at the very moment that it is due.
  static constexpr double kMissedHeartbeats = 3.5;

  NodeNews& news() { return news_ ? *news_ : news_.emplace(); }
  bool has_news() const { return news_.has_value(); }

 private:
  std::optional<NodeNews> news_;
};

}  // namespace heddle
