#pragma once

#include "policies/scheduler/ledger/cluster.h"

// What applications want, from the ask to the grant.
namespace heddle::engine {

void set_ask(Cluster& cluster, Application& application, const Ask& ask, Time now);
void retire_ask(Cluster& cluster, Application& application, AskId ask);
// The asks stay until the next pass, so that those asked for again keep their waits and
// reservations.
void reset_asks(Cluster& cluster, Application& application);
void drop_unconfirmed_asks(Cluster& cluster);
// For a count that does not rise. At 0 the demand is destroyed.
void set_count(Cluster& cluster, Demand& demand, int64_t count);

// Grants one container, and destroys the demand if that was its last.
void grant(Cluster& cluster, Bid& bid, Node& node);

// Enters the demand in its accounts and in the lanes that may serve it.
void enter_lanes(Cluster& cluster, Demand& demand);
// Undoes that. Its reservations must be suspended.
void leave_lanes(Cluster& cluster, Demand& demand);
// Follows a change in which nodes it may use, or prefers.
void reconsider_nodes(Cluster& cluster, Demand& demand);
// Follows a change in whether the limits on applications and masters let it compete.
void refresh_readiness(Cluster& cluster, Demand& demand);
// Puts its bids in the order, or takes them out, as its count and reservations now require.
void refresh_bids(Cluster& cluster, Demand& demand);

void note_partition_asked(Application& application, Partition& partition);

}  // namespace heddle::engine
