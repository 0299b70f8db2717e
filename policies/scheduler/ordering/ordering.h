#pragma once

#include "policies/scheduler/ledger/cluster.h"

// The scheduling order: which queue, application and ask is served next.
namespace heddle::engine {

// Where the account stands among its siblings, whether or not it wants anything.
Rank rank_of(const Cluster& cluster, const Account& account);
inline Rank rank_of(const Demand& demand) {
  return {.tier = demand.ask.priority, .sequence = demand.sequence};
}

// Puts the account in its place among its siblings.
void rerank(const Cluster& cluster, Account& account);
// The same for the account and each above it.
void reorder(const Cluster& cluster, Account& account);

// The first ask under the queue that has one of the shapes, and that no limit below is known to
// refuse. Null if there is none.
Bid* first_in_order(const QueueAccount& queue, ShapeSet shapes);

// Whether `left` is served before `right`. Both must be in the same lane.
bool precedes(const Cluster& cluster, const ApplicationAccount& left,
              const ApplicationAccount& right);
bool precedes(const Cluster& cluster, const Bid& left, const Bid& right);

}  // namespace heddle::engine
