#pragma once

#include "policies/engine/cluster.h"

// Holds masters' asks back, so that masters never fill a queue and leave their tasks no room. The
// formulas are in policies/master_limit.h.
namespace heddle::engine {

struct MasterRefusal {
  bool by_user_limit = false;
  Resources limit;
  Resources held;
};
// What the leaf's masters may hold now. Absent if they are not limited.
std::optional<Resources> master_limit_of(const Cluster& cluster, const QueueAccount& leaf);
// The first master of a leaf is never refused.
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
// Lets through as many of the leaf's waiting masters as its limits allow.
void review_masters(Cluster& cluster, QueueAccount& leaf);

// A leaf's limit also rises when other queues release room. Those leaves are reviewed together,
// at a bounded rate.
std::optional<Time> master_watch_due(const Cluster& cluster);
void review_watching_leaves(Cluster& cluster);

}  // namespace heddle::engine
