#pragma once

#include <optional>

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/nodes/node.h"

// Whether a node can serve an ask, and if not, why not. Grants and `heddle why` read the same
// reasons.

namespace heddle::engine {

// What rules a node out for an ask, however much room it has. The later, the nearer it came.
enum class Exclusion { kind, label, late, not_taking_work, blacklist, locality, avoided };
inline constexpr size_t kExclusions = 7;

std::optional<Exclusion> exclusion_of(const PendingAsk& ask, const Node& node);
inline bool may_use(const PendingAsk& ask, const Node& node) { return !exclusion_of(ask, node); }
// Whether the node could take the ask if it were empty. Ignores avoided nodes.
bool could_take(const PendingAsk& ask, const Node& node);
// Whether the ask would rather not use the node, even if it has waited long enough to.
inline bool is_avoided(const PendingAsk& ask, const Node& node) {
  return ask.avoidance != nullptr && std::ranges::binary_search(ask.avoidance->nodes, node.id());
}

enum class NodeRefusal {
  too_small,
  too_full,
  reserved,
  no_opportunistic_room,  // Also if it has guaranteed room, since it is then not over-allocated.
  excluded,               // exclusion_of() says why.
  left_to_tasks,
};

// How long a master that has started is given to ask for its tasks.
inline constexpr Duration kTimeToAsk = std::chrono::minutes(1);
// Keeping a node clear of masters takes a look at all nodes, so it is done only in a partition of
// at most this many. In a larger one, masters' preferences leave a node clear.
inline constexpr int64_t kMostNodesWatched = 64;

class NodeFilter {
 public:
  NodeFilter(const Ledger& ledger, const Asks& asks, const Time& now)
      : ledger_(ledger), asks_(asks), now_(now) {}

  // Why the node cannot give the ask a container of that kind now. Absent if it can.
  std::optional<NodeRefusal> refusal(const PendingAsk& ask, const Node& node, PoolKind kind) const;
  bool can_serve(const AskEntry& entry, const Node& node) const {
    return node.partition == entry.pool().partition &&
           !refusal(*entry.ask, node, entry.pool().kind);
  }

  // Whether the ask is a master's that must keep off this node, so that large tasks can run there.
  // That is so while other masters wait for large tasks, or have yet to ask for any, and this is
  // the last node of its size with no masters. If all have masters, it is the one whose masters
  // wait for the least.
  bool is_left_to_tasks(const PendingAsk& ask, const Node& node) const {
    return ask.master && is_last_clear_node(ask, node);
  }
  // The first moment at which time alone may let the master onto such a node.
  Time leaves_to_tasks_until(const PendingAsk& master) const;

 private:
  bool is_last_clear_node(const PendingAsk& master, const Node& node) const;
  bool has_yet_to_ask(const Allocation& master) const;
  double need_of_master(const Allocation& master, const Resources& size) const;
  double need_of_masters_on(const Node& node, const Resources& size) const;

  const Ledger& ledger_;
  const Asks& asks_;
  const Time& now_;
};

}  // namespace heddle::engine
