#pragma once

#include "policies/scheduler/ledger/cluster.h"

// Room kept for one container, from when it is set aside until it is granted or given up. A
// reservation counts toward its queue's and user's use. starvation.h says when one is made.
namespace heddle::engine {

void reserve_node(Cluster& cluster, Demand& demand, Node& node);
// Reserves room under the queue's maximum as it comes free. The reservation gets a node only once
// the queue has room for it.
void reserve_in_queue(Cluster& cluster, Demand& demand, QueueAccount& queue);
// Reserves the node for a preemption. Cancels the node's ordinary reservation, and also one of the
// ask's if all its containers have a reservation already.
Reservation& claim_node(Cluster& cluster, Demand& demand, Node& node, Grounds grounds);
// Restores a reservation from a snapshot, with the progress that it had made.
Reservation& reopen_reservation(Cluster& cluster, Reservation terms, Duration patience,
                                double least_shortfall, Time progressed);
// Gives a node to a reservation that has its room in the queue but no node yet.
void assign_node(Cluster& cluster, Reservation& reservation, Node& node);

void cancel(Cluster& cluster, Reservation& reservation);
// The reservation to cancel first: an ordinary one before a claim, and then the newest.
Reservation& least_valuable(const Demand& demand);

// Grants, while the budget lasts, the reservations that the node or the queue now has room for.
void serve_reservations(Cluster& cluster, Node& node);
void serve_reservation(Cluster& cluster, QueueAccount& queue);

// Cancels reservations that have made no progress for too long, since the containers in their way
// may be waiting for the very room that they keep. Also cancels any that a lasting container now
// blocks.
void lapse_stalled_reservations(Cluster& cluster);

// These take a reservation off all totals and put it back, around a reload or a move.
void suspend(Cluster& cluster, Reservation& reservation);
void resume(Cluster& cluster, Reservation& reservation);

}  // namespace heddle::engine
