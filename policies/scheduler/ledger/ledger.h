#pragma once

#include "policies/scheduler/ledger/cluster.h"

// Who holds what, where.
namespace heddle::engine {

QueueAccount& account_of(Queue& queue, Lane& lane);
ApplicationAccount& account_of(Application& application, Lane& lane);

// Adds a container to the ledger and charges it. The caller fills in all of `facts` but its terms,
// its account and its positions in lists.
Allocation& record(Cluster& cluster, const ContainerTerms& terms, const Allocation& facts);
void erase(Cluster& cluster, Allocation& container);

// These add a container to the totals of its node and accounts, and take it off them. Whatever
// decides its lane may change only while it is discharged.
void charge(Cluster& cluster, Allocation& container);
void discharge(Cluster& cluster, Allocation& container);

// Call propagate() after any change to an application's totals. It updates the user's limit, the
// queues' room and the scheduling order, and after a fall, has whatever waited for room looked at
// again. fell_for_a_grant skips the reordering, since the grant that follows at once does it.
enum class Direction { rose, fell, fell_for_a_grant };
void propagate(Cluster& cluster, ApplicationAccount& account, Direction direction);

// Adds to one total of an account and of each above it.
inline void add_upward(Account& from, Resources Account::* total, const Resources& amount) {
  for (Account* account = &from; account != nullptr; account = account->parent) {
    account->*total += amount;
  }
}

Container describe_container(const Allocation& container);

}  // namespace heddle::engine
