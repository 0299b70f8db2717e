#pragma once

#include "policies/scheduler/ledger/cluster.h"

// An ask keeps off its avoided nodes as long as another node could take it, even one that is full
// now. Those other nodes may stay full for ever, so after a long wait one container may go
// anywhere.
namespace heddle::engine {

// Whether the node is one that the ask would rather not use.
inline bool is_avoided(const Demand& demand, const Node& node) {
  return demand.avoidance && std::ranges::binary_search(demand.avoidance->nodes, node.id);
}
// Whether the ask still refuses the node, as it has not yet waited long enough for the others.
inline bool keeps_off(const Demand& demand, const Node& node) {
  return is_avoided(demand, node) && demand.avoidance->until.has_value();
}

// Call after a change in Ask::avoided_nodes.
void note_avoided_nodes(Cluster& cluster, Demand& demand, Time now);
// Call after a change in which nodes could take the ask.
inline void review_avoidance_soon(Cluster& cluster, const Demand& demand) {
  if (demand.avoidance) cluster.avoiders_to_judge.insert(demand.sequence);
}
// Sets when the ask stops waiting for other nodes. With no `until`, it stops now.
void keep_off_until(Cluster& cluster, Demand& demand, std::optional<Time> until);
void restart_avoidance(Cluster& cluster, Demand& demand, Time now);
void forget_avoidance(Cluster& cluster, Demand& demand);

// Call when a container ends while Application::waits_for_own_tasks is set.
void note_own_task_ended(Cluster& cluster, Application& application);

// Works out which nodes each ask can do without, once for all changes so far.
void review_avoidances(Cluster& cluster);
void end_avoidances_due(Cluster& cluster);

}  // namespace heddle::engine
