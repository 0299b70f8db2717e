#pragma once

#include "policies/scheduler/limits/master_limits.h"

// Each leaf's master limit may be met while all leaves' masters together fill a partition or a
// capped queue, and then wait for ever for their tasks. These rules keep room for tasks.
namespace heddle::engine {

// Absent unless the operator has let the leaf's masters have more than half. Queues that are
// created automatically may have all by default, which is nobody's choice.
std::optional<double> chosen_master_share(const Cluster& cluster, const QueueAccount& leaf);

// The lowest queue whose masters would leave too little with this one. Absent if there is none.
std::optional<MasterRefusal> crowding_refusal(const Cluster& cluster, const Demand& master);

// Keeps the totals in step as a master's container is charged or discharged.
void count_master(const Allocation& master, int64_t sign);
// Follows any change to a node that takes no work, and its return.
void recount_closed_node(Node& node);

// Some masters wait for large tasks, or have yet to say what they need. While there are any, new
// masters keep off the last node of its size that is clear of them, where those tasks can run. If
// none is clear, they keep off the one whose masters wait for the least.
bool is_left_to_tasks(const Cluster& cluster, const Demand& master, const Node& node);
// When it takes that node all the same.
Time keeps_off_clear_node_until(const Demand& master);
// Wakes the parked masters that may have it now, and says whether there were any.
bool review_last_clear_node(Cluster& cluster, Partition& partition);

// Lower is the better node for a master: whole nodes, and large ones, are left to tasks.
std::pair<bool, double> cost_of_master_on(const Node& node);

}  // namespace heddle::engine
