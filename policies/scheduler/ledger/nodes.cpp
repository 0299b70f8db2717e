#include "policies/scheduler/ledger/nodes.h"

#include "policies/scheduler/ledger/applications.h"
#include "policies/scheduler/ledger/late_nodes.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/limits/headroom.h"
#include "policies/scheduler/limits/room_for_tasks.h"
#include "policies/scheduler/placement/over_allocation.h"
#include "policies/scheduler/placement/reservations.h"

namespace heddle::engine {
namespace {

using Places = std::map<std::string, Place, std::less<>>;

Place* enter_place(Places& places, const std::string& name, Node& node) {
  Place& place = places[name];
  place.nodes.push_back(&node);
  return &place;
}

void leave_place(Places& places, const std::string& name, Node& node) {
  const auto place = places.find(name);
  std::erase(place->second.nodes, &node);
  if (place->second.nodes.empty()) places.erase(place);
}

void count_capacity(Cluster& cluster, const Node& node, int64_t sign) {
  Partition& partition = *node.partition;
  partition.size += node.spec.capacity * sign;
  partition.node_count += sign;
  partition.resized = true;
  add_to_sums(node, {.count = 1, .capacity = node.spec.capacity}, sign);
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    auto& counts = cluster.nodes_by_amount[type];
    const int64_t amount = node.spec.capacity[type];
    if ((counts[amount] += sign) == 0) counts.erase(amount);
  }
}

void index_capacity(const Node& node) {
  Partition& partition = *node.partition;
  partition.by_capacity.set(
      node.slot, node.spec.takes_work ? partition.shapes.fitting(node.spec.capacity) : 0);
}

void cancel_reservations_on(Cluster& cluster, Node& node) {
  while (!node.reservations.empty()) cancel(cluster, *node.reservations.back());
}

// The node's containers must not be charged while it joins or leaves.
void join_cluster(Cluster& cluster, Node& node) {
  Partition& partition = partition_named(cluster, node.spec.label);
  node.partition = &partition;
  if (partition.vacant_slots.empty()) {
    node.slot = partition.nodes.size();
    partition.nodes.push_back(&node);
  } else {
    node.slot = partition.vacant_slots.back();
    partition.vacant_slots.pop_back();
    partition.nodes[node.slot] = &node;
  }
  node.host = enter_place(cluster.hosts, node.spec.host, node);
  node.rack = enter_place(cluster.racks, node.spec.rack, node);
  node.free = node.spec.capacity;
  count_capacity(cluster, node, 1);
  cluster.avoidances_stale = true;
}

void leave_cluster(Cluster& cluster, Node& node) {
  Partition& partition = *node.partition;
  node.spec.takes_work = false;
  node.spec.reported = true;
  recount_late_node(cluster, node);
  partition.closed -= std::exchange(node.closed, {});
  cluster.avoidances_stale = true;
  recount_headroom(cluster, node);
  partition.by_free_room.set(node.slot, 0);
  partition.by_opportunistic_room.set(node.slot, 0);
  partition.by_capacity.set(node.slot, 0);
  partition.nodes[node.slot] = nullptr;
  partition.vacant_slots.push_back(node.slot);
  count_capacity(cluster, node, -1);
  leave_place(cluster.hosts, node.spec.host, node);
  leave_place(cluster.racks, node.spec.rack, node);
}

void change_node(Cluster& cluster, Node& node, const NodeSpec& spec) {
  const auto standing = [](const NodeSpec& of) {
    return std::tie(of.host, of.rack, of.label, of.capacity, of.kind);
  };
  const bool moves = standing(node.spec) != standing(spec);
  if (moves || !spec.takes_work) cancel_reservations_on(cluster, node);
  if (!moves) {
    // Masters that no node could take may start now.
    if (spec.takes_work && !node.spec.takes_work) node.partition->node_returned = true;
    if (spec.takes_work != node.spec.takes_work) cluster.avoidances_stale = true;
    node.spec = spec;
    recount_late_node(cluster, node);
    recount_closed_node(node);
    return;
  }
  for (Allocation* container : node.containers) discharge(cluster, *container);
  leave_cluster(cluster, node);
  node.spec = spec;
  join_cluster(cluster, node);
  for (Allocation* container : node.containers) charge(cluster, *container);
}

}  // namespace

Partition& partition_named(Cluster& cluster, std::string_view label) {
  if (label.empty() && !cluster.partitions.empty()) return *cluster.partitions.front();
  Partition*& known = cluster.partitions_by_label[std::string(label)];
  if (known != nullptr) return *known;
  const size_t first_lane = cluster.partitions.size() * kLaneKinds;
  Partition& partition = *cluster.partitions.emplace_back(std::make_unique<Partition>());
  partition.label = label;
  for (size_t kind = 0; kind < kLaneKinds; ++kind) {
    partition.lanes[kind] = {.partition = &partition,
                             .kind = static_cast<LaneKind>(kind),
                             .number = first_lane + kind,
                             .nodes = &partition.by_free_room};
  }
  partition.lane(LaneKind::opportunistic).nodes = &partition.by_opportunistic_room;
  known = &partition;
  return partition;
}

Node* find_node(const Cluster& cluster, NodeId id) {
  const auto position = static_cast<size_t>(id);
  return position < cluster.nodes.size() ? cluster.nodes[position].get() : nullptr;
}

Node* find_node(const Cluster& cluster, const std::string& name) {
  const auto id = cluster.node_ids.find(name);
  return id != cluster.node_ids.end() ? find_node(cluster, id->second) : nullptr;
}

NodeId set_node(Cluster& cluster, NodeSpec spec) {
  if (!spec.reported) spec.takes_work = false;
  const auto [entry, is_new] =
      cluster.node_ids.try_emplace(spec.name, static_cast<NodeId>(cluster.nodes.size()));
  const NodeId id = entry->second;
  if (is_new) cluster.nodes.emplace_back();
  std::unique_ptr<Node>& node = cluster.nodes[static_cast<size_t>(id)];
  if (node) {
    change_node(cluster, *node, spec);
  } else {
    node = std::make_unique<Node>();
    node->id = id;
    node->spec = spec;
    join_cluster(cluster, *node);
  }
  index_node(cluster, *node);
  index_capacity(*node);
  cluster.grown_nodes.add(*node);
  ++cluster.changes;
  return id;
}

std::vector<Container> remove_node(Cluster& cluster, Node& node) {
  cancel_reservations_on(cluster, node);
  std::vector<Container> released;
  while (!node.containers.empty()) {
    released.push_back(describe_container(*node.containers.back()));
    release_container(cluster, *node.containers.back());
  }
  std::ranges::sort(released, {}, &Container::id);
  leave_cluster(cluster, node);
  cluster.grown_nodes.remove(node);
  cluster.promotion_nodes.remove(node);
  cluster.headroom_nodes.remove(node);
  cluster.nodes[static_cast<size_t>(node.id)].reset();
  return released;
}

std::optional<Resources> largest_node(const Cluster& cluster) {
  if (cluster.nodes_by_amount[kMemory].empty()) return std::nullopt;
  Resources largest;
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    largest[type] = cluster.nodes_by_amount[type].rbegin()->first;
  }
  return largest;
}

void index_node(Cluster& cluster, Node& node) {
  Partition& partition = *node.partition;
  const ShapeSet fitting = node.spec.takes_work ? partition.shapes.fitting(node.free) : 0;
  partition.by_free_room.set(node.slot, fitting);
  if (cluster.plan->over_allocation.enabled()) {
    const ShapeSet shapes = opportunistic_shapes(cluster, node, fitting);
    partition.by_opportunistic_room.set(node.slot, shapes);
    // It opens to opportunistic containers by filling up, too.
    if (shapes != 0 && !cluster.parked.empty()) cluster.grown_nodes.add(node);
  }
  if (!node.spec.takes_work) {
    recount_late_node(cluster, node);
    recount_closed_node(node);
  }
  cluster.headroom_nodes.add(node);
}

void index_partition(Cluster& cluster, Partition& partition) {
  partition.asks_since_indexing = 0;
  for (Node* node : partition.nodes) {
    if (node == nullptr) continue;
    index_node(cluster, *node);
    index_capacity(*node);
  }
}

}  // namespace heddle::engine
