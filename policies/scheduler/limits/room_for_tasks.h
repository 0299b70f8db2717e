#pragma once

#include "policies/scheduler/limits/master_limits.h"

// Even with each leaf within its master limit, all leaves' masters together can fill a partition or
// a capped queue, and then wait for ever for their tasks. These rules keep room for tasks.
namespace heddle::engine {

// The leaf's share for masters, if the operator has set it above one half, which relaxes these
// rules. A dynamic queue's default of 100% does not count, since nobody chose it.
std::optional<double> chosen_master_share(const Cluster& cluster, const QueueAccount& leaf);

// Names the lowest queue in which one more master would leave tasks too little room. Absent if
// there is none.
std::optional<MasterRefusal> crowding_refusal(const Cluster& cluster, const Demand& master);

// Keeps the totals in step as a master's container is charged or discharged.
void count_master(const Allocation& master, int64_t sign);
// Updates Partition::closed. Call after any change to a node that takes no work, and when it takes
// work again.
void recount_closed_node(Node& node);

// Whether the master must keep off this node, so that large tasks can run there. That is so while
// other masters wait for large tasks, or have yet to ask for any, and this is the last node of its
// size with no masters. If all have masters, it is the one whose masters wait for the least.
bool is_left_to_tasks(const Cluster& cluster, const Demand& master, const Node& node);
// When the master has waited so long that is_left_to_tasks() no longer keeps it off any node.
Time keeps_off_clear_node_until(const Demand& master);
// Wakes the parked masters that is_left_to_tasks() no longer holds back. True if there were any.
bool review_last_clear_node(Cluster& cluster, Partition& partition);

// Masters go to the node of lowest cost, which leaves large nodes, and the last ones without
// masters, to tasks.
std::pair<bool, double> cost_of_master_on(const Node& node);

}  // namespace heddle::engine
