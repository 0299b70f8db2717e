#pragma once

#include <vector>

#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/nodes/node_index.h"
#include "policies/scheduler/nodes/nodes.h"
#include "policies/scheduler/placement/node_filter.h"
#include "policies/scheduler/structures/shapes.h"

// Searches a partition's indexes for a node.

namespace heddle::engine {

// The first node of the index that may have room for the entry and that `accept` takes, going round
// from the slot `start`.
template <class Accept>
const Node* search_nodes(const AskEntry& entry, const NodeIndex& index, size_t start,
                         Accept accept) {
  const Partition& partition = *entry.pool().partition;
  // A node with room for an odd size also has room for every smaller shape.
  const ShapeSet shapes = entry.shape != kOddShape || entry.pool().kind == PoolKind::opportunistic
                              ? entry.shape
                              : partition.shapes.fitting(entry.ask->need);
  const int64_t odd_memory = entry.shape == kOddShape ? entry.ask->need[kMemory] : 0;
  const auto next = [&](size_t from) { return index.next(from, shapes, odd_memory); };
  for (auto slot = next(start); slot; slot = next(*slot + 1)) {
    if (accept(*partition.nodes[*slot])) return partition.nodes[*slot];
  }
  if (start == 0) return nullptr;
  for (auto slot = next(0); slot && *slot < start; slot = next(*slot + 1)) {
    if (accept(*partition.nodes[*slot])) return partition.nodes[*slot];
  }
  return nullptr;
}

// Spares a search of all nodes, for an application that needs a kind of which there is none.
inline bool lacks_its_kind(const AskEntry& entry) {
  return !entry.pool().partition->has_nodes_for(entry.ask->application->spec);
}

// Whether `accept` takes any node that is large enough for the entry.
template <class Accept>
bool has_large_node(const AskEntry& entry, Accept accept) {
  return !lacks_its_kind(entry) &&
         search_nodes(entry, entry.pool().partition->by_capacity, 0, accept) != nullptr;
}

// Whether some node that the ask may use could take it if that node were empty.
bool could_ever_place(const PendingAsk& ask);

// Those of the ask's avoided nodes that it can do without, sorted. That is all of them if another
// node could take it or nodes are late, and otherwise all but the least shunned.
std::vector<NodeId> nodes_to_avoid(const Nodes& nodes, const PendingAsk& ask);

}  // namespace heddle::engine
