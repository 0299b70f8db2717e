#pragma once

#include "policies/scheduler/ledger/cluster.h"

// Who holds what, where.
namespace heddle::engine {

QueueAccount& account_of(Queue& queue, Lane& lane);
ApplicationAccount& account_of(Application& application, Lane& lane);

// Enters a container, and makes it count. The caller fills in all but its terms, account and
// places.
Allocation& record(Cluster& cluster, const ContainerTerms& terms, const Allocation& facts);
void erase(Cluster& cluster, Allocation& container);

// Adds a container to the totals of its node and accounts, or takes it off, so that what decides
// its lane can change in between.
void charge(Cluster& cluster, Allocation& container);
void discharge(Cluster& cluster, Allocation& container);

// Follows any change to an application's totals: its user's limit, its queues' room, and its place
// in the order. After a fall, what waited for the room is looked at again. A grant that follows at
// once mostly restores the place, so the order is left to it.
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
