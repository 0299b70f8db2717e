#include "policies/scheduler/ledger/queues.h"

#include "policies/model/dynamic_queues.h"
#include "policies/scheduler/asks/parked_asks.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/ledger/nodes.h"
#include "policies/scheduler/limits/master_limits.h"
#include "policies/scheduler/limits/queue_limits.h"
#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/ordering/ordering.h"
#include "policies/shares/capacity.h"

namespace heddle::engine {
namespace {

constexpr size_t kMostQueuesSharedAtOnce = 64;
constexpr Duration kFairShareInterval = std::chrono::milliseconds(500);

void note_tree_changed(Cluster& cluster) {
  for (const auto& partition : cluster.partitions) partition->resized = true;
}

bool is_empty(const Cluster& cluster, const Queue& queue) {
  return queue.parent != nullptr && queue.applications.empty() &&
         cluster.spec(queue).children.empty();
}

void remove_queue(Cluster& cluster, Queue& queue) {
  queue.accounts.for_each([&](QueueAccount& account) {
    cluster.relieved_queues.remove(account);
    cluster.user_reviews.remove(account);
    cluster.master_reviews.remove(account);
    cluster.master_watchers.remove(account);
  });
  cluster.changed_queues.remove(queue);
  Queue& parent = *queue.parent;
  if (queue.wait_known_to_parent)
    parent.waits.erase(parent.waits.find(*queue.wait_known_to_parent));
  cluster.changed_queues.add(parent);
  cluster.removed_queues.insert(cluster.spec(queue).path);
  cluster.expired_queues.erase(cluster.spec(queue).path);

  const size_t position = queue.position;
  cluster.tree.remove(position);
  cluster.queues.erase(cluster.queues.begin() + static_cast<ptrdiff_t>(position));
  for (size_t later = position; later < cluster.queues.size(); ++later) {
    cluster.queues[later]->position = later;
  }
  note_tree_changed(cluster);
  remove_if_drained(cluster, parent);
}

// Visits the partition's accounts of each queue, children before parents.
template <class Visit>
void for_each_queue_account(Cluster& cluster, const Partition& partition, Visit visit) {
  for (size_t position = cluster.queues.size(); position-- > 0;) {
    for (const Lane& lane : partition.lanes) {
      if (QueueAccount* account = cluster.queues[position]->accounts.find(lane)) visit(*account);
    }
  }
}

// Dominant shares, and so the order by them, depend on the partition's size.
void rerank_members(const Cluster& cluster, const QueueAccount& leaf) {
  if (leaf.queue->ordering != Ordering::drf) return;
  for (const auto& [seniority, application] : leaf.queue->applications) {
    if (ApplicationAccount* account = application->accounts.find(*leaf.lane)) {
      rerank(cluster, *account);
      rerank(cluster, account->tenant());
    }
  }
}

void resize(Cluster& cluster, Partition& partition) {
  partition.measure = Measure(cluster.plan->calculator, partition.size);
  const std::vector<QueueCapacity> capacities =
      compute_capacities(*cluster.plan, cluster.tree, partition.label, partition.size);
  for (const auto& queue : cluster.queues) account_of(*queue, partition.lane(LaneKind::guaranteed));
  for_each_queue_account(cluster, partition, [&](QueueAccount& account) {
    const auto& [minimum, maximum] = capacities[account.queue->position];
    if (account.minimum != minimum || account.maximum != maximum) {
      cluster.changed_queues.add(*account.queue);
    }
    set_capacity(account, minimum, maximum);
    remeasure_users(cluster, account);
    rerank_members(cluster, account);
    rerank(cluster, account);
    review_masters_soon(cluster, account);
    if (is_awaited(account)) cluster.relieved_queues.add(account);
  });
  if (cluster.plan->dialect == Dialect::fair) {
    cluster.fair_shares_stale = true;
    cluster.next_fair_shares = {};
  }
  ++cluster.changes;
}

void share_out(Cluster& cluster, Partition& partition, const std::vector<bool>& active) {
  Lane& lane = partition.lane(LaneKind::guaranteed);
  std::vector<QueueCapacity> capacities;
  for (const auto& queue : cluster.queues) {
    const QueueAccount& account = account_of(*queue, lane);
    capacities.push_back({account.minimum, account.maximum});
  }
  const auto shares = compute_fair_shares(cluster.tree, capacities, active, partition.size);
  for (const auto& queue : cluster.queues) {
    QueueAccount& account = account_of(*queue, lane);
    if (account.fair_share == shares[queue->position]) continue;
    account.fair_share = shares[queue->position];
    cluster.changed_queues.add(*queue);
    review_masters_soon(cluster, account);
    ++cluster.changes;
  }
}

void raise_maximum(Cluster& cluster, const QueueAccount& leaf, const Resources& amount) {
  Partition& partition = *leaf.lane->partition;
  const std::string label = cluster.plan->dialect == Dialect::fair ? "" : partition.label;
  auto& maximum = cluster.tree[leaf.queue->position].partitions[label].maximum;
  if (!maximum) maximum.emplace();
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    int64_t& most = (*maximum)[type].amount;
    if (amount[type] > most) partition.resized = true;
    most = std::max(most, amount[type]);
  }
}

}  // namespace

void adopt_new_queues(Cluster& cluster) {
  for (size_t position = cluster.queues.size(); position < cluster.tree.size(); ++position) {
    const QueueSpec& spec = cluster.tree[position];
    Queue& queue = *cluster.queues.emplace_back(std::make_unique<Queue>());
    queue.position = position;
    queue.sequence = cluster.next_sequence++;
    queue.parent = spec.parent ? cluster.queues[*spec.parent].get() : nullptr;
    queue.ordering = spec.ordering;
    queue.priority = spec.priority;
    queue.weight = spec.weight.to_double();
    queue.limits_users = spec.leaf && spec.user_limit;
    queue.limits_unknown = spec.limits_unknown;
    queue.turnstile.limit = spec.max_running_applications;
    cluster.changed_queues.add(queue);
    note_tree_changed(cluster);
  }
}

Queue& leaf_for(Cluster& cluster, std::string_view path) {
  const size_t position = ensure_leaf(*cluster.plan, cluster.tree, path);
  adopt_new_queues(cluster);
  return *cluster.queues[position];
}

void remove_if_drained(Cluster& cluster, Queue& queue) {
  const QueueSpec& spec = cluster.spec(queue);
  const bool unwanted =
      spec.state == QueueState::draining || cluster.expired_queues.contains(spec.path);
  if (unwanted && queue.position >= cluster.plan->tree.size() && is_empty(cluster, queue)) {
    remove_queue(cluster, queue);
  }
}

void expire_queue(Cluster& cluster, std::string_view path) {
  const std::optional<size_t> position = cluster.tree.find(path);
  if (!position || !cluster.tree[*position].dynamic) return;
  cluster.expired_queues.emplace(path);
  remove_if_drained(cluster, *cluster.queues[*position]);
}

void revive(Cluster& cluster, const Queue& leaf) {
  for (const Queue* queue = &leaf; queue != nullptr; queue = queue->parent) {
    cluster.expired_queues.erase(cluster.spec(*queue).path);
  }
}

void infer_maximum(Cluster& cluster, Application& recovered, Partition& partition) {
  const QueueAccount& leaf = account_of(*recovered.leaf, partition.lane(LaneKind::guaranteed));
  raise_maximum(cluster, leaf, leaf.used);
  for (const auto& [id, demand] : recovered.demands) infer_maximum(cluster, *demand);
}

void infer_maximum(Cluster& cluster, const Demand& demand) {
  const QueueAccount& leaf = demand.bid().account->leaf();
  if (!demand.ask.master) return raise_maximum(cluster, leaf, demand.ask.size + leaf.masters);
  if (std::ranges::all_of(demand.application->containers, &Allocation::master))
    return raise_maximum(cluster, leaf, demand.ask.size);
  // Containers that an earlier attempt left stay until the new master releases them. So it must fit
  // beside them, and beside any task that reserves room in wait for their end.
  Resources largest_task;
  for (const auto& [seniority, application] : demand.application->leaf->applications) {
    for (const auto& [id, other] : application->demands) {
      if (!other->ask.master) largest_task = max_each(largest_task, other->ask.size);
    }
  }
  raise_maximum(cluster, leaf, leaf.used + largest_task + demand.ask.size);
}

PartitionSizes partition_sizes(const Cluster& cluster) {
  PartitionSizes sizes;
  for (const auto& partition : cluster.partitions) {
    if (partition->label.empty() || partition->node_count > 0) {
      sizes.emplace(partition->label, partition->size);
    }
  }
  return sizes;
}

void refresh_capacities(Cluster& cluster) {
  bool any_resized = false;
  for (const auto& owned : cluster.partitions) {
    Partition& partition = *owned;
    const bool reshaped = partition.shapes.take_changed();
    const bool node_returned = std::exchange(partition.node_returned, false);
    if (reshaped) index_partition(cluster, partition);
    if (std::exchange(partition.resized, false)) {
      resize(cluster, partition);
      any_resized = true;
    } else if (reshaped || node_returned) {
      for_each_queue_account(cluster, partition, [&](QueueAccount& account) {
        refresh_allowed(account);
        rerank(cluster, account);
        review_masters_soon(cluster, account);
      });
    }
  }
  if (any_resized) wake_all(cluster);
}

void refresh_fair_shares(Cluster& cluster) {
  if (!cluster.fair_shares_stale || cluster.now < cluster.next_fair_shares) return;
  cluster.fair_shares_stale = false;
  if (cluster.queues.size() > kMostQueuesSharedAtOnce) {
    cluster.next_fair_shares = cluster.now + kFairShareInterval;
  }
  std::vector<bool> active;
  for (const auto& queue : cluster.queues) active.push_back(queue->turnstile.running > 0);
  for (const auto& partition : cluster.partitions) share_out(cluster, *partition, active);
}

}  // namespace heddle::engine
