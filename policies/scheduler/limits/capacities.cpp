#include "policies/scheduler/limits/capacities.h"

#include "policies/scheduler/queues/queue.h"
#include "policies/shares/capacity.h"

namespace heddle::engine {

// Children come before their parents.
template <class Visit>
void Capacities::for_each_account(const Partition& partition, Visit visit) {
  for (auto queue = queues_.all().rbegin(); queue != queues_.all().rend(); ++queue) {
    for (const Pool& pool : partition.pools) {
      if (const QueueAccount* account = accounts_.find(**queue, pool)) visit(*account);
    }
  }
}

void Capacities::refresh() {
  const bool tree_changed =
      std::exchange(tree_changes_, queues_.tree_changes()) != queues_.tree_changes();
  bool any_resized = false;
  for (const Partition* partition : nodes_.partitions()) {
    const Nodes::PartitionChanges changes = nodes_.take_changes(*partition);
    const bool raised = !with_raised_maximum_.empty() && with_raised_maximum_.erase(partition) > 0;
    if (changes.resized || tree_changed || raised) {
      resize(*partition);
      any_resized = true;
    } else if (changes.reshaped || changes.reopened) {
      for_each_account(*partition,
                       [&](const QueueAccount& account) { accounts_.follow_shapes(account); });
    }
  }
  if (any_resized) asks_.parked().wake_all();
}

void Capacities::resize(const Partition& partition) {
  const std::vector<QueueCapacity> capacities =
      compute_capacities(queues_.plan(), queues_.tree(), partition.label, partition.size);
  for (const Queue* queue : queues_.all()) accounts_.of(*queue, partition.guaranteed());
  for_each_account(partition, [&](const QueueAccount& account) {
    const auto& [minimum, maximum] = capacities[account.queue->position];
    accounts_.set_capacity(account, minimum, maximum);
  });
  if (queues_.plan().dialect != Dialect::fair) return;
  was_resized_ = true;
  next_fair_shares_ = {};
}

void Capacities::refresh_fair_shares() {
  constexpr size_t kMostQueuesSharedAtOnce = 64;
  constexpr Duration kInterval = std::chrono::milliseconds(500);
  const std::optional<Time> due = fair_shares_due();
  if (!due || now_ < *due) return;
  was_resized_ = false;
  activity_changes_ = queues_.activity_changes();
  if (queues_.all().size() > kMostQueuesSharedAtOnce) next_fair_shares_ = now_ + kInterval;
  std::vector<bool> active;
  for (const Queue* queue : queues_.all()) active.push_back(queue->admitted_applications > 0);
  for (const Partition* partition : nodes_.partitions()) share_out(*partition, active);
}

void Capacities::share_out(const Partition& partition, const std::vector<bool>& active) {
  std::vector<QueueCapacity> capacities;
  for (const Queue* queue : queues_.all()) {
    const QueueAccount& account = accounts_.of(*queue, partition.guaranteed());
    capacities.push_back({account.minimum, account.maximum});
  }
  const auto shares = compute_fair_shares(queues_.tree(), capacities, active, partition.size);
  for (const Queue* queue : queues_.all()) {
    accounts_.set_fair_share(accounts_.of(*queue, partition.guaranteed()), shares[queue->position]);
  }
}

bool Capacities::awaits_fair_share(const QueueAccount& leaf) const {
  return leaf.plan().dialect == Dialect::fair && fair_shares_due() && leaf.fair_share.is_zero() &&
         leaf.queue->weight > 0;
}

void Capacities::infer_maximum(const Allocation& recovered) {
  const Application& owner = *recovered.owner;
  if (!owner.leaf->limits_unknown) return;
  const QueueAccount& leaf = accounts_.of(*owner.leaf, recovered.on_node->partition->guaranteed());
  raise_maximum(leaf, leaf.used);
  for (const auto& [id, ask] : asks_.of(owner)) infer_maximum(*ask);
}

Resources Capacities::room_needed_by(const PendingAsk& ask) const {
  const QueueAccount& leaf = ask.leaf();
  if (!ask.master) return ask.size + leaf.masters;
  if (std::ranges::all_of(ledger_.of(*ask.application), &Allocation::master)) return ask.size;
  // Containers that an earlier attempt left stay until the new master releases them. So it must fit
  // beside them, and beside any task that reserves room in wait for their end.
  Resources largest_task;
  for (const auto& [seniority, application] : leaf.queue->applications) {
    for (const auto& [id, other] : asks_.of(*application)) {
      if (!other->master) largest_task = max_each(largest_task, other->size);
    }
  }
  return leaf.used + largest_task + ask.size;
}

void Capacities::raise_maximum(const QueueAccount& leaf, const Resources& amount) {
  if (queues_.raise_maximum(*leaf.queue, leaf.partition().label, amount))
    with_raised_maximum_.insert(&leaf.partition());
}

}  // namespace heddle::engine
