#include "policies/scheduler/explain/queue_figures.h"

#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/limits/master_limits.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/queues/queue.h"
#include "policies/scheduler/structures/deadline.h"

namespace heddle::engine {

QueueChanges QueueReporter::take_changes(bool all) {
  const std::vector<const Queue*>& queues = queues_.all();
  if (all) {
    for (const Queue* queue : queues) queues_.note_changed(*queue);
  }
  QueueChanges changes{.removed = queues_.take_removed_paths()};
  if (!queues_.has_changed()) return changes;
  note_master_limits();
  std::vector<std::optional<Time>> oldest_waits(queues.size());
  for (size_t position = queues.size(); position-- > 0;) {
    const Queue& queue = *queues[position];
    const auto oldest = oldest_waits[position] =
        earlier(oldest_waits[position], asks_.oldest_wait(queue));
    if (queue.parent != nullptr)
      oldest_waits[queue.parent->position] = earlier(oldest_waits[queue.parent->position], oldest);
  }
  for (const size_t position : queues_.take_changed_positions())
    changes.changed.push_back(figures_of(*queues[position], oldest_waits[position]));
  return changes;
}

// A leaf's master limit also moves with what other queues hold.
void QueueReporter::note_master_limits() {
  for (const Queue* queue : queues_.all()) {
    if (!queue->spec().leaf) continue;
    for (const QueueAccount* leaf : accounts_.guaranteed(*queue)) {
      const std::optional<Resources> limit = master_limit_of(*leaf);
      if (std::exchange(master_limits_.edit(leaf->key), limit) != limit)
        queues_.note_changed(*queue);
    }
  }
}

PartitionFigures QueueReporter::figures_in(const Queue& queue, const Partition& partition) const {
  PartitionFigures figures{.label = partition.label};
  if (const QueueAccount* account = accounts_.find(queue, partition.guaranteed())) {
    figures.minimum = account->minimum;
    figures.maximum = account->maximum;
    figures.fair_share = account->fair_share;
    figures.used = account->used;
    figures.masters = account->masters;
    figures.master_limit = master_limits_[account->key];
    figures.reserved = account->reserved;
    figures.reserved_containers = account->reserved_containers;
    figures.pending = account->pending;
    figures.containers = account->containers;
    figures.pending_containers = account->pending_containers;
  }
  if (const QueueAccount* account = accounts_.find(queue, partition.pool(PoolKind::borrowed))) {
    figures.borrowed = account->used;
    figures.containers += account->containers;
  }
  if (const QueueAccount* account =
          accounts_.find(queue, partition.pool(PoolKind::opportunistic))) {
    figures.opportunistic = account->used;
    figures.containers += account->containers;
  }
  return figures;
}

QueueFigures QueueReporter::figures_of(const Queue& queue, std::optional<Time> oldest_wait) const {
  const QueueSpec& spec = queue.spec();
  QueueFigures figures{.path = spec.path,
                       .leaf = spec.leaf,
                       .state = spec.state,
                       .running_applications = queue.running_applications,
                       .waiting_applications = queue.waiting_applications,
                       .oldest_wait_since = oldest_wait};
  for (const Partition* partition : nodes_.partitions()) {
    PartitionFigures in_partition = figures_in(queue, *partition);
    if (partition->label.empty() || !in_partition.maximum.is_zero() ||
        in_partition.containers > 0 || in_partition.pending_containers > 0) {
      figures.partitions.push_back(std::move(in_partition));
    }
  }
  return figures;
}

}  // namespace heddle::engine
