#pragma once

#include <optional>
#include <span>
#include <vector>

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/nodes/nodes.h"
#include "policies/scheduler/placement/node_filter.h"
#include "policies/scheduler/snapshot.h"
#include "policies/scheduler/structures/table.h"

namespace heddle::engine {

// Which node serves an ask, among those that the filter lets through.
class NodeChooser {
 public:
  NodeChooser(const Nodes& nodes, Asks& asks, const NodeFilter& filter, const Time& now)
      : nodes_(nodes), asks_(asks), filter_(filter), now_(now) {}

  struct Choice {
    const Node* node = nullptr;
    // Set, with no node, if a node has room but the ask waits until then for one that it prefers.
    std::optional<Time> wait_until;
  };
  // Starts the ask's locality delay if it passes a node up.
  Choice choose(const AskEntry& entry);
  // The pool's next search starts after this node, to spread the load.
  void move_past(const Pool& pool, const Node& node) { cursors_.edit(pool.key) = node.slot + 1; }

  // Any node that can serve the entry now, ignoring its preferences. Null if there is none.
  const Node* any_node(const AskEntry& entry) const;
  // Up to `most` such nodes.
  std::vector<const Node*> nodes_with_room(const AskEntry& entry, size_t most) const;
  const NodeFilter& filter() const { return filter_; }

  void save(SchedulerSnapshot& snapshot) const;
  void restore(const SchedulerSnapshot& snapshot);

 private:
  using Places = std::span<const Place* const>;

  template <class Accept>
  const Node* search(const AskEntry& entry, Accept accept) const;
  const Node* best_in(const AskEntry& entry, Places places) const;
  const Node* best_in_racks(const AskEntry& entry, Places racks) const;
  Choice choose_preferred(const AskEntry& entry);
  const Node* node_for_master(const AskEntry& entry) const;
  const Node* least_avoided(const AskEntry& entry) const;

  const Nodes& nodes_;
  Asks& asks_;
  const NodeFilter& filter_;
  const Time& now_;
  SideTable<size_t> cursors_;  // By pool.
};

}  // namespace heddle::engine
