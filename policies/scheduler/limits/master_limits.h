#pragma once

#include "policies/scheduler/ledger/cluster.h"

// Holds masters' asks back, so that masters never fill a queue and leave their tasks no room. The
// formulas are in policies/shares/master_limit.h.
namespace heddle::engine {

struct MasterRefusal {
  bool by_user_limit = false;
  Resources limit;
  Resources held;
  // Set if the refusal is because all masters under this queue would leave tasks too little room.
  const QueueAccount* crowded = nullptr;
  std::optional<Time> until;  // When the master is let in anyway, if no task is waiting then.
};
// What the leaf's masters may hold now. Absent if they are not limited.
std::optional<Resources> master_limit_of(const Cluster& cluster, const QueueAccount& leaf);
// Absent if the master may start. A leaf's first master is exempt from the leaf's and the user's
// limits, and is refused only to keep room for tasks.
std::optional<MasterRefusal> master_refusal(const Cluster& cluster, const Demand& master);

// A master's ask joins its leaf's waiting line when its application is admitted, and leaves the
// line when it is cleared or withdrawn.
void enqueue_master(Cluster& cluster, Demand& master);
void dequeue_master(Cluster& cluster, Demand& master);
// Lets the master past the limits, so that it competes for a node.
void clear_master(Cluster& cluster, Demand& master);
// Keeps the totals in step when the count of a master's ask changes by `change`.
void recount_master(Cluster& cluster, const Demand& master, int64_t change);

inline void review_masters_soon(Cluster& cluster, QueueAccount& leaf) {
  if (!leaf.masters_waiting.empty()) cluster.master_reviews.add(leaf);
}
// Call when one of the leaf's masters ends. That may also let another leaf's master start.
void note_master_gone(Cluster& cluster, QueueAccount& leaf);
// Lets through as many waiting masters, of the leaves to be reviewed, as the limits allow.
void review_masters(Cluster& cluster);

// A leaf's master limit also rises when other queues release room. The leaves that watch for that
// are reviewed together, at a bounded rate.
std::optional<Time> master_watch_due(const Cluster& cluster);
void review_watching_leaves(Cluster& cluster);

}  // namespace heddle::engine
