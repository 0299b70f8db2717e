#pragma once

#include "policies/scheduler/ledger/cluster.h"

// After a restart, a late node (one that has yet to report) may run containers that the ledger
// lacks. Those can only belong to recovered attempts, so the node's unallocated room counts against
// the limits of every queue and user that has such an attempt.
namespace heddle::engine {

// Call after any change to what a late node holds, and when it reports.
void recount_late_node(Cluster& cluster, Node& node);
// Call with a `sign` of 1 when the application joins a queue, and -1 when it leaves.
void count_recovered_attempt(Cluster& cluster, const Application& application, int64_t sign);

// What the queue or user may hold on late nodes, beyond what the ledger has.
inline Resources unreported_of(const QueueAccount& queue) {
  return queue.queue->recovered_attempts > 0 ? queue.lane->partition->unreported : Resources{};
}
inline bool may_hold_unreported(const TenantAccount& user) {
  return user.tenant->recovered_attempts > 0 && !user.lane->partition->unreported.is_zero();
}
inline Resources unreported_of(const TenantAccount& user) {
  return may_hold_unreported(user) ? user.lane->partition->unreported : Resources{};
}

}  // namespace heddle::engine
