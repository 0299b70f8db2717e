#include "policies/scheduler/placement/node_search.h"

#include "policies/scheduler/nodes/node.h"
#include "policies/shares/measure.h"

namespace heddle::engine {

bool could_ever_place(const PendingAsk& ask) {
  return has_large_node(ask.entry(), [&](const Node& node) {
    return fits(ask.need, node.spec.capacity) && may_use(ask, node);
  });
}

std::vector<NodeId> nodes_to_avoid(const Nodes& nodes, const PendingAsk& ask) {
  std::vector<NodeId> listed;
  for (const std::string& name : ask.avoided_nodes) {
    const Node* node = nodes.find(name);
    if (node != nullptr && could_take(ask, *node)) listed.push_back(node->id());
  }
  std::vector<NodeId> sorted = listed;
  std::ranges::sort(sorted);
  const auto has_other_node = [&](const AskEntry& entry) {
    return entry.pool().kind != PoolKind::opportunistic &&
           has_large_node(entry, [&](const Node& node) {
             return !std::ranges::binary_search(sorted, node.id()) && could_take(ask, node);
           });
  };
  // After a restart, the other nodes may only be late.
  if (!listed.empty() && !nodes.recovering() && std::ranges::none_of(ask.entries, has_other_node))
    std::erase(sorted, listed.back());
  return sorted;
}

}  // namespace heddle::engine
