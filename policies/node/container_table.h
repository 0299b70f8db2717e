#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "policies/model/container.h"
#include "policies/node/container_status.h"

namespace heddle {

// One container on a node. `status.phase` follows the node, and `ledger` follows the scheduler:
//
//   grant, or report of an owned container ──► held ──finishes──► releasing ──answer──► released
//                                               │ new generation      ▲
//   report of a stray ───────────────────────► absent ──finishes──────┘
//
// The entry is erased once it is both released and committed. Only then may the node forget the
// container, so a crash of the manager loses no outcome.
struct NodeContainer {
  enum class Ledger : uint8_t { absent, held, releasing, released };

  ContainerStatus status;
  Ledger ledger = Ledger::absent;
  bool found : 1 = false;       // The node has reported it, and its grant has not arrived.
  bool committed : 1 = false;   // Its application has stored its outcome.
  bool change_due : 1 = false;  // Its status is to go to its application by way of the scheduler.
  // The ledger's type. The node's own, in `status`, lags behind a promotion.
  ExecutionType counted_as : 8 = ExecutionType::guaranteed;
  uint32_t listed_in = 0;                  // The number of the node's last list that had it, or 0.
  std::unique_ptr<const StopReason> stop;  // Set while the stop must be repeated to the node.

  // These two are false for a live stray.
  bool in_ledger() const { return ledger != Ledger::absent; }
  bool launched() const { return in_ledger() && status.phase != ContainerStatus::Phase::granted; }
};

// A node's containers: what the scheduler granted, merged with what the node reports. Any change
// invalidates pointers to entries.
class NodeContainerTable {
 public:
  struct Load {
    Resources resources;
    int64_t containers = 0;
  };
  struct LedgerChanges {
    std::vector<ContainerId> released;
    std::vector<ContainerUsage> usage;
  };

  const NodeContainer* find(ContainerId id) const;
  // Fetches the entry into the cache, for a use that follows soon.
  void prefetch(ContainerId id) const;
  // The ids of the entries that `wanted` accepts, in ascending order.
  template <class Wanted>
  std::vector<ContainerId> select(Wanted wanted) const {
    std::vector<ContainerId> ids;
    for (const NodeContainer& entry : entries_) {
      if (wanted(entry)) ids.push_back(entry.status.container.id);
    }
    std::ranges::sort(ids);
    return ids;
  }
  template <class Wanted>
  bool any_of(Wanted wanted) const {
    return std::ranges::any_of(entries_, wanted);
  }
  // Those that the ledger holds, and that the node has reported as live.
  std::vector<ContainerId> running() const;
  const Load& load(ExecutionType type) const { return loads_[static_cast<size_t>(type)]; }
  // Guaranteed in the ledger, and still opportunistic on the node.
  const absl::btree_set<ContainerId>& unpromoted() const { return unpromoted_; }
  const absl::btree_set<ContainerId>& stopping() const { return stopping_; }

  // The scheduler's side.
  // A grant in the answer to a snapshot may only echo what the node itself has reported.
  enum class Granted { by_decision, in_snapshot };
  void grant(ContainerId id, const Resources& size, ExecutionType execution,
             Granted how = Granted::by_decision);
  void promote(ContainerId id);
  bool has_ledger_changes() const {
    return !releases_due_.empty() || !usage_due_.empty() || !changes_due_.empty();
  }
  // A release is included each time until ledger_answered(). A snapshot has all known usage.
  LedgerChanges take_ledger_changes(bool snapshot);
  void ledger_answered();
  // The scheduler has dropped all that the node had. Only live containers stay, as absent.
  void begin_generation();

  // The node's side. A finished container's status never changes again.
  void report(const ContainerStatus& status, bool owned);
  void mark_listed(ContainerId id, uint32_t list);
  void observe(const ContainerUsage& usage);
  // The first reason stands. It has no effect unless the container is live.
  void mark_stop(ContainerId id, const StopReason& reason);
  // Keeps only grants and outcomes, for a node that is about to report everything afresh.
  void forget_reports();

  // The application's side.
  void mark_change_due(ContainerId id);
  // The entries that were so marked, each once.
  std::vector<const NodeContainer*> take_changes();
  void commit(ContainerId id);
  bool has_outcomes() const { return outcomes_ != 0; }

  void let_node_forget(const FullContainerId& id) { forgettable_.push_back(id); }
  std::vector<FullContainerId> take_forgettable() { return std::exchange(forgettable_, {}); }

 private:
  NodeContainer* entry_of(ContainerId id);
  NodeContainer& entry_or_new(ContainerId id);
  // Applies `edit`, and keeps the loads and the unpromoted set true.
  template <class Edit>
  void change(NodeContainer& entry, Edit edit);
  void count(const NodeContainer& entry, int64_t sign);
  void set_size(NodeContainer& entry, const Resources& size);
  void erase_if_done(const NodeContainer& entry);
  void erase(ContainerId id);

  std::vector<NodeContainer> entries_;
  absl::flat_hash_map<ContainerId, uint32_t> positions_;
  size_t outcomes_ = 0;  // The entries that have finished.
  ContainerSpecs specs_;
  std::shared_ptr<const ContainerSpec> last_granted_;
  std::array<Load, 2> loads_;
  absl::btree_set<ContainerId> unpromoted_;
  absl::btree_set<ContainerId> stopping_;
  absl::btree_map<ContainerId, ContainerUsage> usage_;
  absl::btree_set<ContainerId> usage_due_;
  std::vector<ContainerId> changes_due_;
  std::vector<ContainerId> releases_due_;
  std::vector<ContainerId> releases_sent_;
  std::vector<FullContainerId> forgettable_;
};

}  // namespace heddle
