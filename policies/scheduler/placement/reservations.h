#pragma once

#include "policies/scheduler/ledger/cluster.h"

// Room kept for one container, from when it is set aside until it is granted or given up. A
// reservation counts toward its queue's and user's use. starvation.h says when one is made.
namespace heddle::engine {

void reserve_node(Cluster& cluster, Demand& demand, Node& node);
// Keeps what frees up under the queue's maximum. It finds a node once that is enough.
void reserve_in_queue(Cluster& cluster, Demand& demand, QueueAccount& queue);
// Takes the place of the node's ordinary reservation, and of one of the ask's if it has no other
// container to ask for.
Reservation& claim_node(Cluster& cluster, Demand& demand, Node& node, Grounds grounds);
// One that another cluster had, with how near it had come, and when.
Reservation& reopen_reservation(Cluster& cluster, Reservation terms, Duration patience,
                                double least_shortfall, Time progressed);
// For one that has its room in the queue.
void assign_node(Cluster& cluster, Reservation& reservation, Node& node);

void cancel(Cluster& cluster, Reservation& reservation);
// The demand's reservation that is the least loss.
Reservation& least_valuable(const Demand& demand);

// Grants, while the budget lasts, the reservations that the node or the queue now has room for.
void serve_reservations(Cluster& cluster, Node& node);
void serve_reservation(Cluster& cluster, QueueAccount& queue);

// Gives up those that have come no nearer for too long, since what they wait for may be waiting
// for the room that they keep, and those in whose way a container has become lasting.
void lapse_stalled_reservations(Cluster& cluster);

// Takes it off all totals, and puts it back, around a change of plan.
void suspend(Cluster& cluster, Reservation& reservation);
void resume(Cluster& cluster, Reservation& reservation);

}  // namespace heddle::engine
