#pragma once

#include "policies/scheduler/ledger/cluster.h"

// After a restart, a node that has yet to report may run containers that the ledger lacks. They can
// only be those of recovered attempts, so the rest of its size counts against the limits of the
// queues and users that have one.
namespace heddle::engine {

// Follows any change to what a late node holds, and its report.
void recount_late_node(Cluster& cluster, Node& node);
// Follows the application into its queue, or out of it.
void count_recovered_attempt(Cluster& cluster, const Application& application, int64_t sign);

// What they may hold on late nodes, beyond what the ledger has.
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
