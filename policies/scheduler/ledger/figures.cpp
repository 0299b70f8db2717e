#include "policies/scheduler/ledger/figures.h"

#include "policies/scheduler/limits/master_limits.h"

namespace heddle::engine {
namespace {

std::optional<Time> oldest_wait(const Queue& queue) {
  if (queue.waits.empty()) return std::nullopt;
  return *queue.waits.begin();
}

// Parents learn of their children's waits here, off the path of asks and grants.
void tell_parent_of_wait(Cluster& cluster, Queue& queue) {
  const std::optional<Time> oldest = oldest_wait(queue);
  if (queue.parent == nullptr || oldest == queue.wait_known_to_parent) return;
  auto& waits = queue.parent->waits;
  if (queue.wait_known_to_parent) waits.erase(waits.find(*queue.wait_known_to_parent));
  if (oldest) waits.insert(*oldest);
  queue.wait_known_to_parent = oldest;
  cluster.changed_queues.add(*queue.parent);
  tell_parent_of_wait(cluster, *queue.parent);
}

// A leaf's master limit also moves with what other queues hold.
void note_master_limits(Cluster& cluster) {
  for (const auto& queue : cluster.queues) {
    if (!cluster.spec(*queue).leaf) continue;
    queue->accounts.for_each([&](QueueAccount& leaf) {
      if (leaf.lane->kind != LaneKind::guaranteed) return;
      const std::optional<Resources> limit = master_limit_of(cluster, leaf);
      if (std::exchange(leaf.master_limit_reported, limit) != limit) {
        cluster.changed_queues.add(*queue);
      }
    });
  }
}

PartitionFigures figures_in(const Queue& queue, const Partition& partition) {
  PartitionFigures figures{.label = partition.label};
  if (const QueueAccount* account = queue.accounts.find(partition.lane(LaneKind::guaranteed))) {
    figures.minimum = account->minimum;
    figures.maximum = account->maximum;
    figures.fair_share = account->fair_share;
    figures.used = account->used;
    figures.masters = account->masters;
    figures.master_limit = account->master_limit_reported;
    figures.reserved = account->reserved;
    figures.reserved_containers = account->reserved_containers;
    figures.pending = account->pending;
    figures.containers = account->containers;
    figures.pending_containers = account->pending_containers;
  }
  if (const QueueAccount* account = queue.accounts.find(partition.lane(LaneKind::borrowed))) {
    figures.borrowed = account->used;
    figures.containers += account->containers;
  }
  if (const QueueAccount* account = queue.accounts.find(partition.lane(LaneKind::opportunistic))) {
    figures.opportunistic = account->used;
    figures.containers += account->containers;
  }
  return figures;
}

QueueFigures figures_of(const Cluster& cluster, const Queue& queue) {
  const QueueSpec& spec = cluster.spec(queue);
  QueueFigures figures{.path = spec.path,
                       .leaf = spec.leaf,
                       .state = spec.state,
                       .running_applications = queue.running_applications,
                       .waiting_applications = queue.waiting_applications,
                       .oldest_wait_since = oldest_wait(queue)};
  for (const auto& partition : cluster.partitions) {
    PartitionFigures in_partition = figures_in(queue, *partition);
    if (partition->label.empty() || !in_partition.maximum.is_zero() ||
        in_partition.containers > 0 || in_partition.pending_containers > 0) {
      figures.partitions.push_back(std::move(in_partition));
    }
  }
  return figures;
}

}  // namespace

QueueChanges take_queue_changes(Cluster& cluster, bool all) {
  if (all) {
    for (const auto& queue : cluster.queues) cluster.changed_queues.add(*queue);
  }
  if (!cluster.changed_queues.empty()) note_master_limits(cluster);
  absl::btree_set<size_t> positions;
  while (Queue* queue = cluster.changed_queues.pop()) {
    positions.insert(queue->position);
    tell_parent_of_wait(cluster, *queue);
  }
  QueueChanges changes;
  for (const size_t position : positions) {
    changes.changed.push_back(figures_of(cluster, *cluster.queues[position]));
  }
  for (const std::string& path : std::exchange(cluster.removed_queues, {})) {
    if (!cluster.tree.find(path)) changes.removed.push_back(path);
  }
  return changes;
}

}  // namespace heddle::engine
