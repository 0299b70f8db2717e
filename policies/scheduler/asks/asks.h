#pragma once

#include "policies/scheduler/ledger/cluster.h"

// What applications want, from the ask to the grant.
namespace heddle::engine {

void set_ask(Cluster& cluster, Application& application, const Ask& ask, Time now);
void retire_ask(Cluster& cluster, Application& application, AskId ask);
// Marks all the application's asks as unconfirmed. The next pass drops those that were not sent
// again; the others keep their waiting times and reservations.
void reset_asks(Cluster& cluster, Application& application);
void drop_unconfirmed_asks(Cluster& cluster);
// Lowers the number of containers wanted; `count` must not be higher. At 0 the demand is destroyed.
void set_count(Cluster& cluster, Demand& demand, int64_t count);

// Grants one container, and destroys the demand if that was its last.
void grant(Cluster& cluster, Bid& bid, Node& node);

// Adds the demand to its accounts' pending totals, with a bid in each lane that may serve it.
void enter_lanes(Cluster& cluster, Demand& demand);
// Undoes enter_lanes(). The demand's reservations must be suspended first.
void leave_lanes(Cluster& cluster, Demand& demand);
// Call after a change in which nodes the demand may use, or prefers.
void reconsider_nodes(Cluster& cluster, Demand& demand);
// Call after a change in whether the limits on applications and masters let the demand compete.
void refresh_readiness(Cluster& cluster, Demand& demand);
// Puts the demand's bids into the scheduling order, or takes them out, as its count and
// reservations now require.
void refresh_bids(Cluster& cluster, Demand& demand);

void note_partition_asked(Application& application, Partition& partition);

}  // namespace heddle::engine
