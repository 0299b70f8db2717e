#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "actors/runtime/address.h"
#include "messages/message.h"
#include "policies/node/container_status.h"
#include "policies/node/membership.h"

namespace heddle {

// What all of a node's containers together really use.
struct MeasuredUse {
  int64_t memory_mb = 0;
  int64_t milli_vcores = 0;
  bool under_pressure = false;  // The node wants no more opportunistic containers for now.

  bool operator==(const MeasuredUse&) const = default;
};

// What an agent can do beyond running programs, and what of that is amiss.
struct NodeOffer {
  std::vector<std::string> names;
  std::vector<std::string> notices;
};

// What a node has said since the last take_news().
struct NodeNews {
  std::optional<NodeIdentity> registration;
  std::optional<std::string> label;
  std::optional<MeasuredUse> use;
  ContainerUpdate containers;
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

// The manager's end of the protocol with an agent, or with a stock NodeManager. It turns the node's
// messages into news, and orders into the node's messages. It never sees the table of containers.
class NodeSession {
 public:
  virtual ~NodeSession() = default;

  // Handles a message from the node, or from a port on its behalf. False if nothing has changed,
  // other than what the news says of containers.
  virtual bool receive(const Address& from, const Message& message) = 0;
  std::optional<NodeNews> take_news() { return std::exchange(news_, std::nullopt); }
  // Call once the news has been acted on, so that a call's answer can carry the resulting orders.
  // `has_repeats`: the node's next report is needed even if it says nothing new.
  virtual void reply(bool /*has_repeats*/) {}
  // Call when the node's next report has come to be needed, though no order waits for it.
  virtual void await_report() {}

  virtual void launch(const Message& launch) = 0;
  virtual void stop(const StopOrder& order) = 0;
  virtual void forget(std::span<const FullContainerId> containers) = 0;
  virtual void end_application(ApplicationId id) = 0;
  virtual void signal(const Message& order) = 0;
  // Passes on an order that only an agent takes: a wire::Promote, Shipment or ReadLogs.
  virtual void forward(const Message& /*order*/) {}

  // Distrusts what is known of the node, and makes it register again.
  virtual void resync() = 0;
  virtual void follow_settings() = 0;
  virtual void tick() = 0;

  // Whether the node is registered and none of its reports was missed, so that it can take orders.
  virtual bool in_step() const = 0;
  // When the node was last heard from, or nullopt while it is in touch.
  virtual std::optional<Time> silent_since() const = 0;
  virtual NodeHealth health() const = 0;
  const NodeOffer& offer() const { return offer_; }
  // Whether applications' tasks fetch each other's files from it.
  virtual bool serves_files() const = 0;
  // Whether it has logs that would be lost with it, as they are yet to be uploaded.
  virtual bool holds_logs() const { return false; }
  // Whether the node still has containers or files from YARN's manager.
  virtual bool holds_foreign_work() const { return false; }

 protected:
  NodeNews& news() { return news_ ? *news_ : news_.emplace(); }
  void set_offer(NodeOffer offer) { offer_ = std::move(offer); }

 private:
  std::optional<NodeNews> news_;
  NodeOffer offer_;
};

}  // namespace heddle
