#pragma once

#include "policies/scheduler/ledger/cluster.h"

// An ask keeps off its avoided nodes as long as another could take it, even one that is full now.
// The others may be held for ever, so after a long wait one container may go to any node.
namespace heddle::engine {

// Whether the node is one that it would rather not use.
inline bool is_avoided(const Demand& demand, const Node& node) {
  return demand.avoidance && std::ranges::binary_search(demand.avoidance->nodes, node.id);
}
// Whether it may not use the node now.
inline bool keeps_off(const Demand& demand, const Node& node) {
  return is_avoided(demand, node) && demand.avoidance->until.has_value();
}

// Follows a change in the ask's list.
void note_avoided_nodes(Cluster& cluster, Demand& demand, Time now);
// Follows a change in which nodes could take it.
inline void review_avoidance_soon(Cluster& cluster, const Demand& demand) {
  if (demand.avoidance) cluster.avoiders_to_judge.insert(demand.sequence);
}
// Starts its wait for the other nodes anew, or ends it.
void keep_off_until(Cluster& cluster, Demand& demand, std::optional<Time> until);
void restart_avoidance(Cluster& cluster, Demand& demand, Time now);
void forget_avoidance(Cluster& cluster, Demand& demand);

// For an application that waits for its own tasks.
void note_own_task_ended(Cluster& cluster, Application& application);

// Works out which nodes each ask can do without, once for all changes so far.
void review_avoidances(Cluster& cluster);
void end_avoidances_due(Cluster& cluster);

}  // namespace heddle::engine
