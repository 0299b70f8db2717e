#pragma once

#include <span>

#include "policies/scheduler/ledger/cluster.h"

// Which node serves an ask.
namespace heddle::engine {

struct Placement {
  Node* node = nullptr;
  // Set, with no node, if a node has room but the ask waits until then for one that it prefers.
  std::optional<Time> wait_until;
};
Placement choose_node(Cluster& cluster, Bid& bid);
// Any node that can serve the bid now, ignoring its preferences. Null if there is none.
Node* any_node(const Cluster& cluster, const Bid& bid);
// Up to `most` such nodes.
std::vector<Node*> nodes_with_room(const Cluster& cluster, const Bid& bid, size_t most);

inline bool suits_kind(const Application& application, NodeKind kind) {
  return application.spec.node_kind.value_or(kind) == kind;
}
bool is_blacklisted(const Application& application, const Node& node);
// Whether the node takes work, and the ask's kind of node, blacklist, locality and avoided nodes
// allow it.
bool may_use(const Demand& demand, const Node& node);
// Whether may_use() holds, and the node is in the bid's partition and has room now.
bool can_serve(const Cluster& cluster, const Bid& bid, const Node& node);
// Whether the node could take the ask if it were empty. Ignores avoided nodes.
bool could_take(const Demand& demand, const Node& node);
// Whether could_take() holds for any node not in `sorted`. The node index must be up to date.
bool could_take_elsewhere(const Demand& demand, std::span<const NodeId> sorted);
// Whether some node could take the ask once all but its lasting containers have ended.
bool has_node_in_prospect(const Cluster& cluster, Demand& demand);
// Whether some node that the ask may use could take it if that node were empty.
bool could_ever_place(const Demand& demand);

}  // namespace heddle::engine
