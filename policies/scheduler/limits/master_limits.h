#pragma once

#include "policies/scheduler/ledger/cluster.h"

// Holds masters' asks back, so that masters never fill a queue and leave their tasks no room. The
// formulas are in policies/shares/master_limit.h.
namespace heddle::engine {

struct MasterRefusal {
  bool by_user_limit = false;
  Resources limit;
  Resources held;
  // Set if it is all the masters under this queue that would leave tasks too little room.
  const QueueAccount* crowded = nullptr;
  std::optional<Time> until;  // When it joins them all the same, if no task waits then.
};
// What the leaf's masters may hold now. Absent if they are not limited.
std::optional<Resources> master_limit_of(const Cluster& cluster, const QueueAccount& leaf);
// The first master of a leaf is refused only for the sake of room for tasks.
std::optional<MasterRefusal> master_refusal(const Cluster& cluster, const Demand& master);

// A master's ask joins the line when its application may run, and leaves it when it ends.
void enqueue_master(Cluster& cluster, Demand& master);
void dequeue_master(Cluster& cluster, Demand& master);
// Lets it past the limit.
void clear_master(Cluster& cluster, Demand& master);
// Keeps the totals in step when the count of a master's ask changes by `change`.
void recount_master(Cluster& cluster, const Demand& master, int64_t change);

inline void review_masters_soon(Cluster& cluster, QueueAccount& leaf) {
  if (!leaf.masters_waiting.empty()) cluster.master_reviews.add(leaf);
}
// Follows the end of one of the leaf's masters, whose place may go to another leaf's.
void note_master_gone(Cluster& cluster, QueueAccount& leaf);
// Lets through as many waiting masters, of the leaves to be reviewed, as the limits allow.
void review_masters(Cluster& cluster);

// A leaf's limit also rises when other queues release room. Those leaves are reviewed together,
// at a bounded rate.
std::optional<Time> master_watch_due(const Cluster& cluster);
void review_watching_leaves(Cluster& cluster);

}  // namespace heddle::engine
