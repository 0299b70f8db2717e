#include "policies/scheduler/placement/placement.h"

#include <span>

#include "policies/scheduler/ledger/nodes.h"
#include "policies/scheduler/limits/room_for_tasks.h"
#include "policies/scheduler/placement/avoided_nodes.h"
#include "policies/scheduler/placement/lasting_containers.h"
#include "policies/scheduler/placement/locality.h"
#include "policies/scheduler/placement/over_allocation.h"

namespace heddle::engine {
namespace {

// What a node's entry in the index must have. A node with room for an odd size also has room for
// every smaller shape.
ShapeSet shapes_implied(const Bid& bid) {
  if (bid.shape != kOddShape || bid.lane().kind == LaneKind::opportunistic) return bid.shape;
  return bid.lane().partition->shapes.fitting(bid.demand->need);
}

// The first node of the index that `accept` takes, going round from `start`.
template <class Accept>
Node* search_nodes(const Partition& partition, const NodeIndex& index, ShapeSet shapes,
                   size_t start, Accept accept) {
  for (auto slot = index.next(start, shapes); slot; slot = index.next(*slot + 1, shapes)) {
    if (accept(*partition.nodes[*slot])) return partition.nodes[*slot];
  }
  if (start == 0) return nullptr;
  for (auto slot = index.next(0, shapes); slot && *slot < start;
       slot = index.next(*slot + 1, shapes)) {
    if (accept(*partition.nodes[*slot])) return partition.nodes[*slot];
  }
  return nullptr;
}

bool lacks_its_kind(const Partition& partition, const Application& application) {
  const std::optional<NodeKind>& kind = application.spec.node_kind;
  return kind && partition.sums.of(*kind).count == 0;
}

bool packs(const Cluster& cluster) {
  return cluster.plan->placement.node_choice == NodeChoice::pack;
}

// Spreading goes round the nodes; packing always starts from the first.
template <class Accept>
Node* search_lane(const Cluster& cluster, const Bid& bid, Accept accept) {
  const Lane& lane = bid.lane();
  if (lacks_its_kind(*lane.partition, *bid.demand->application)) return nullptr;
  return search_nodes(*lane.partition, *lane.nodes, shapes_implied(bid),
                      packs(cluster) ? 0 : lane.cursor, accept);
}

Node* best_in(const Cluster& cluster, const Bid& bid, std::span<Place* const> places) {
  Node* best = nullptr;
  for (const Place* place : places) {
    for (Node* node : place->nodes) {
      if (!can_serve(cluster, bid, *node)) continue;
      if (packs(cluster)) return node;
      if (best == nullptr || node->free[kMemory] > best->free[kMemory]) best = node;
    }
  }
  return best;
}

// A rack may be most of the cluster, so the nodes with room are tried first. Its own list is read
// only when many of those are elsewhere.
Node* best_in_racks(const Cluster& cluster, const Bid& bid, std::span<Place* const> racks) {
  constexpr int kMostTried = 32;
  if (racks.empty()) return nullptr;
  int tried = 0;
  Node* node = search_lane(cluster, bid, [&](const Node& candidate) {
    return ++tried > kMostTried || (std::ranges::find(racks, candidate.rack) != racks.end() &&
                                    can_serve(cluster, bid, candidate));
  });
  return tried > kMostTried ? best_in(cluster, bid, racks) : node;
}

bool is_worth_waiting_for(const Demand& demand, std::span<Place* const> places) {
  return std::ranges::any_of(places, [&](const Place* place) {
    return std::ranges::any_of(place->nodes, [&](const Node* node) {
      return node->partition == demand.partition && may_use(demand, *node) &&
             fits(demand.need, node->spec.capacity);
    });
  });
}

// The delay runs from the first node that the ask passes up, so time spent behind others in the
// order does not use it up.
Placement choose_preferred_node(Cluster& cluster, Bid& bid) {
  Demand& demand = *bid.demand;
  const Preferences preferences = preferences_of(cluster, demand.ask);
  if (Node* node = best_in(cluster, bid, preferences.hosts)) return {node};
  Node* in_rack = best_in_racks(cluster, bid, preferences.racks);
  Node* fallback = in_rack != nullptr || is_confined(demand.ask) ? in_rack : any_node(cluster, bid);
  if (fallback == nullptr) return {};

  auto& since = demand.passed_up_nodes_since;
  if (!since || *since < demand.batches.front().since) since = cluster.now;
  const PlacementTerms& terms = cluster.plan->placement;
  Time until = *since;
  if (is_worth_waiting_for(demand, preferences.hosts)) until += terms.host_delay;
  if (in_rack == nullptr && is_worth_waiting_for(demand, preferences.racks)) {
    until += terms.rack_delay;
  }
  return cluster.now >= until ? Placement{fallback} : Placement{.wait_until = until};
}

bool is_allowed_on(const Demand& demand, const Node& node) {
  return node.spec.takes_work && suits_kind(*demand.application, node.spec.kind) &&
         !is_blacklisted(*demand.application, node) && is_within_confines(demand.ask, node.spec);
}

Node* node_for_master(const Cluster& cluster, const Bid& bid) {
  constexpr size_t kMostCompared = 16;
  const std::vector<Node*> nodes = nodes_with_room(cluster, bid, kMostCompared);
  if (nodes.empty()) return nullptr;
  return std::ranges::min(nodes, {}, [](const Node* node) { return cost_of_master_on(*node); });
}

// For an ask that has waited too long for the others. Avoided nodes still come last, and the most
// shunned last of all.
Node* least_avoided_node(const Cluster& cluster, const Bid& bid) {
  const Demand& demand = *bid.demand;
  Node* node = search_lane(cluster, bid, [&](const Node& candidate) {
    return !is_avoided(demand, candidate) && can_serve(cluster, bid, candidate);
  });
  const std::vector<std::string>& names = demand.ask.avoided_nodes;
  for (auto name = names.rbegin(); node == nullptr && name != names.rend(); ++name) {
    Node* avoided = find_node(cluster, *name);
    if (avoided != nullptr && can_serve(cluster, bid, *avoided)) node = avoided;
  }
  return node;
}

}  // namespace

Placement choose_node(Cluster& cluster, Bid& bid) {
  const Avoidance* avoidance = bid.demand->avoidance.get();
  if (avoidance != nullptr && !avoidance->until) return {least_avoided_node(cluster, bid)};
  if (names_places(bid.demand->ask)) return choose_preferred_node(cluster, bid);
  return {bid.demand->ask.master ? node_for_master(cluster, bid) : any_node(cluster, bid)};
}

Node* any_node(const Cluster& cluster, const Bid& bid) {
  return search_lane(cluster, bid, [&](const Node& node) { return can_serve(cluster, bid, node); });
}

std::vector<Node*> nodes_with_room(const Cluster& cluster, const Bid& bid, size_t most) {
  std::vector<Node*> nodes;
  if (most == 0) return nodes;
  search_lane(cluster, bid, [&](Node& node) {
    if (can_serve(cluster, bid, node)) nodes.push_back(&node);
    return nodes.size() == most;
  });
  return nodes;
}

bool is_blacklisted(const Application& application, const Node& node) {
  const auto& blacklist = application.blacklist;
  return !blacklist.empty() &&
         (blacklist.contains(node.spec.host) || blacklist.contains(node.spec.rack));
}

bool may_use(const Demand& demand, const Node& node) {
  return is_allowed_on(demand, node) && !keeps_off(demand, node);
}

bool can_serve(const Cluster& cluster, const Bid& bid, const Node& node) {
  const Demand& demand = *bid.demand;
  if (node.partition != bid.lane().partition) return false;
  const bool has_room = bid.lane().kind == LaneKind::opportunistic
                            ? takes_opportunistically(cluster, node, demand.need)
                            : fits(demand.need, node.free);
  return has_room && may_use(demand, node) &&
         !(demand.ask.master && is_left_to_tasks(cluster, demand, node));
}

bool could_take(const Demand& demand, const Node& node) {
  const auto in_lane = [&](const Bid& bid) { return bid.lane().partition == node.partition; };
  return std::ranges::any_of(demand.bids, in_lane) && fits(demand.need, node.spec.capacity) &&
         is_allowed_on(demand, node);
}

bool could_take_elsewhere(const Demand& demand, std::span<const NodeId> sorted) {
  return std::ranges::any_of(demand.bids, [&](const Bid& bid) {
    const Partition& partition = *bid.lane().partition;
    return bid.lane().kind != LaneKind::opportunistic &&
           !lacks_its_kind(partition, *demand.application) &&
           search_nodes(
               partition, partition.by_capacity, shapes_implied(bid), 0, [&](const Node& node) {
                 return !std::ranges::binary_search(sorted, node.id) && could_take(demand, node);
               }) != nullptr;
  });
}

bool has_node_in_prospect(const Cluster& cluster, Demand& demand) {
  constexpr Duration kSearchInterval = std::chrono::minutes(1);
  if (cluster.now < demand.without_prospect_until) return false;
  const Partition& partition = *demand.partition;
  const Node* node = search_nodes(partition, partition.by_capacity, shapes_implied(demand.bid()), 0,
                                  [&](Node& candidate) {
                                    return may_use(demand, candidate) &&
                                           fits(demand.need, room_in_prospect(cluster, candidate));
                                  });
  if (node == nullptr) demand.without_prospect_until = cluster.now + kSearchInterval;
  return node != nullptr;
}

bool could_ever_place(const Demand& demand) {
  const Partition& partition = *demand.partition;
  if (lacks_its_kind(partition, *demand.application)) return false;
  return search_nodes(partition, partition.by_capacity, shapes_implied(demand.bid()), 0,
                      [&](const Node& node) {
                        return fits(demand.need, node.spec.capacity) && may_use(demand, node);
                      }) != nullptr;
}

}  // namespace heddle::engine
