#include "policies/scheduler/asks/parked_asks.h"

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/placement/locality.h"
#include "policies/scheduler/placement/placement.h"

namespace heddle::engine {
namespace {

void issue_ticket(Cluster& cluster, Bid& bid, Obstacle obstacle) {
  bid.parked_by = obstacle;
  bid.ticket = cluster.next_sequence++;
  cluster.parked.emplace(bid.ticket, &bid);
  refresh_bids(cluster, *bid.demand);
}

void enlist(Cluster& cluster, WaitList& list, const Bid& bid) {
  if (list.tickets.size() >= list.sweep_at) {
    for_each_parked(cluster, list, [](Bid&) {});
    list.sweep_at = 2 * list.tickets.size() + 16;
  }
  list.tickets.push_back(bid.ticket);
}

// A place that does not exist yet needs no entry: its first node wakes every ask.
void enlist_at_places(Cluster& cluster, const Bid& bid) {
  const Preferences preferences = preferences_of(cluster, bid.demand->ask);
  for (Place* host : preferences.hosts) enlist(cluster, host->parked, bid);
  for (Place* rack : preferences.racks) enlist(cluster, rack->parked, bid);
}

}  // namespace

void park_under_maximum(Cluster& cluster, Bid& bid, QueueAccount& queue) {
  issue_ticket(cluster, bid, Obstacle::queue_maximum);
  enlist(cluster, queue.parked, bid);
}

void park_for_nodes(Cluster& cluster, Bid& bid) {
  issue_ticket(cluster, bid, Obstacle::nodes);
  if (is_confined(bid.demand->ask)) {
    enlist_at_places(cluster, bid);
  } else {
    enlist(cluster, bid.lane().parked, bid);
  }
}

void park_for_locality(Cluster& cluster, Bid& bid, Time until) {
  issue_ticket(cluster, bid, Obstacle::locality);
  bid.parked_until = until;
  cluster.parked_until.emplace(until, bid.ticket);
  enlist_at_places(cluster, bid);
}

void park_for_preemption(Cluster& cluster, Bid& bid) {
  issue_ticket(cluster, bid, Obstacle::preemption);
  enlist(cluster, cluster.parked_for_preemption, bid);
  ++cluster.changes;  // So that a round is sure to follow.
}

std::optional<Time> holds_out_until(const Demand& demand, LaneKind last) {
  std::optional<Time> until;
  for (const Bid& bid : demand.bids) {
    if (!bid.parked_until || bid.lane().kind > last) continue;
    until = std::min(*bid.parked_until, until.value_or(Time::max()));
  }
  return until;
}

void unpark(Cluster& cluster, Bid& bid) {
  if (bid.parked_by == Obstacle::none) return;
  if (bid.parked_until) cluster.parked_until.erase({*bid.parked_until, bid.ticket});
  cluster.parked.erase(bid.ticket);
  bid.parked_by = Obstacle::none;
  bid.parked_until.reset();
  bid.ticket = 0;
}

void wake(Cluster& cluster, Bid& bid) {
  unpark(cluster, bid);
  refresh_bids(cluster, *bid.demand);
}

void wake_for(Cluster& cluster, Node& node) {
  if (cluster.parked.empty()) return;
  const auto wake_if_served = [&](Bid& bid) {
    if (can_serve(cluster, bid, node)) wake(cluster, bid);
  };
  for (Lane& lane : node.partition->lanes) for_each_parked(cluster, lane.parked, wake_if_served);
  for_each_parked(cluster, node.host->parked, wake_if_served);
  for_each_parked(cluster, node.rack->parked, wake_if_served);
}

void wake_for(Cluster& cluster, QueueAccount& queue) {
  for_each_parked(cluster, queue.parked, [&](Bid& bid) {
    if (fits(bid.demand->need, queue.room())) wake(cluster, bid);
  });
}

void wake_those_due(Cluster& cluster) {
  while (!cluster.parked_until.empty() && cluster.parked_until.begin()->first <= cluster.now) {
    wake(cluster, *cluster.parked.at(cluster.parked_until.begin()->second));
  }
}

// The order of waking is the hash map's, but ranks alone decide where each bid ends up.
void wake_all(Cluster& cluster) {
  std::vector<Bid*> bids;
  for (const auto& [ticket, bid] : cluster.parked) bids.push_back(bid);
  for (Bid* bid : bids) wake(cluster, *bid);
}

}  // namespace heddle::engine
