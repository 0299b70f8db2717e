#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include "actors/manager/container_orders.h"
#include "actors/manager/node/node_settings.h"
#include "messages/internal/tracker.capnp.h"

namespace heddle {

// The port that starts a master on the stock node whose actor sends it the wire::Launch. It answers
// with a wire::LaunchOutcome.
inline const Address kMasterLauncher(ActorKind::worker, "master-launcher");

struct StockId {
  ApplicationId application;
  uint32_t attempt = 0;
  ContainerId container;

  auto operator<=>(const StockId&) const = default;
};
StockId from_wire(wire::StockContainerId::Reader id);

// What the next answer to a heartbeat tells the NodeManager to do.
struct StockOrders {
  std::vector<StockId> stop;
  std::vector<StockId> forget;
  std::vector<ApplicationId> ended_applications;
};

// Heddle's containers on a stock node. This class gives a NodeManager the behaviour of an agent: it
// reports only changes, repeats an exit status until told to forget it, reports a stopped container
// with the reason for the stop, and kills one that starts after it was stopped.
class StockContainers {
 public:
  StockContainers(Context& context, const NodeSettings& settings, const NodeMembership& membership)
      : context_(context), settings_(settings), membership_(membership) {}

  // A round is one registration or heartbeat, which lists every live container.
  void begin_round() { ++round_; }
  // Notes a container in the node's list. True if the node had not listed it before.
  bool listed(wire::StockContainer::Reader container);
  void end_round();
  // Queues every container's status again, for a registration.
  void restate();

  void launch(const Message& message);
  void take_outcome(wire::LaunchOutcome::Reader outcome);
  void stop(wire::Stop::Reader stop);
  void forget(ContainerId id);

  // Of wire::ContainerStatus.
  std::vector<Message> take_statuses() { return std::exchange(statuses_, {}); }
  void take_orders(StockOrders& orders);

 private:
  enum class Phase { launching, running, finished };

  struct Launching {
    Message launch;
    int tries = 0;
    std::optional<Time> next_try;  // Null once the launcher has given a final result.
    std::string failure;
  };
  // Most entries have no launch or stop in progress, so those are pointers, to save memory.
  struct Entry {
    Phase phase = Phase::launching;
    bool listed = false;
    Message status;
    uint64_t expected_until = 0;  // Missing from a later round than this, the container is gone.
    std::unique_ptr<StopReason> stop;
    std::unique_ptr<Launching> launching;
  };

  void write_assignment(wire::StockContainer::Reader container,
                        wire::Assignment::Builder out) const;
  int64_t creation_of(wire::StockContainer::Reader container) const;
  void finish(Entry& entry, const StopReason& outcome);
  void finish_unlisted(ContainerId id, Entry& entry, const StopReason& outcome);
  void try_launch(ContainerId id, Entry& entry);

  Context& context_;
  const NodeSettings& settings_;
  const NodeMembership& membership_;
  uint64_t round_ = 0;
  absl::flat_hash_map<ContainerId, Entry> entries_;
  // Containers that ended before the node ever listed them, or vanished from its list. Each is
  // killed if it appears, until the time at which its launch token must have expired.
  absl::btree_map<ContainerId, Time> barred_;
  Time next_repeat_{};
  std::vector<Message> statuses_;
  std::vector<StockId> intruders_;  // Reported as ended, yet listed as live: to be stopped.
  std::vector<StockId> forgettable_;
};

}  // namespace heddle
