#include "policies/scheduler/limits/capacities.h"

#include "policies/scheduler/queues/queue.h"
#include "policies/shares/capacity.h"
#include "policies/shares/twin_queues.h"

namespace heddle::engine {
namespace {

constexpr Duration kLargeTreeInterval = std::chrono::milliseconds(500);

}  // namespace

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
  bool tree_changed = tree_changes_ != queues_.tree_changes() && !follow_tree();
  tree_changed |= resize_due_ && now_ >= *resize_due_;
  if (tree_changed) {
    resize_due_.reset();
    last_resize_ = now_;
  }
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

// False if the partitions must be divided anew at once.
bool Capacities::follow_tree() {
  // A queue's going only leaves its siblings' guarantees a little low.
  constexpr Duration kIntervalAfterRemovals = std::chrono::seconds(30);
  tree_changes_ = queues_.tree_changes();
  const Queues::BySequence added = queues_.take_added();
  if (queues_.all().size() <= kMostQueuesInSmallTree) return false;
  for (const auto& [sequence, queue] : added) {
    const std::optional<size_t> twin = find_twin(queues_.tree(), queue->position);
    if (!twin || queues_.all()[*twin]->sequence > sequence) return false;
    copy_capacities(*queues_.all()[*twin], *queue);
  }
  // The FairScheduler's capacities owe nothing to siblings.
  if (queues_.plan().dialect == Dialect::capacity) {
    resize_due_ = earlier(
        resize_due_, last_resize_ + (added.empty() ? kIntervalAfterRemovals : kLargeTreeInterval));
  }
  return true;
}

void Capacities::copy_capacities(const Queue& from, const Queue& to) {
  for (const Partition* partition : nodes_.partitions()) {
    const QueueAccount& twin = accounts_.of(from, partition->guaranteed());
    accounts_.of(to, partition->guaranteed());
    for (const Pool& pool : partition->pools) {
      const QueueAccount* account = accounts_.find(to, pool);
      if (account == nullptr) continue;
      accounts_.set_capacity(*account, twin.minimum, twin.maximum);
      while ((account = account->parent_queue()) != nullptr) accounts_.follow_shapes(*account);
    }
  }
}

void Capacities::resize(const Partition& partition) {
  const std::vector<QueueCapacity> capacities =
      compute_capacities(queues_.plan(), queues_.tree(), partition.label, partition.size);
  for (const Queue* queue : queues_.all()) accounts_.of(*queue, partition.guaranteed());
  for_each_account(partition, [&](const QueueAccount& account) {
    const auto& [minimum, maximum] = capacities[account.queue->position];
    accounts_.set_capacity(account, minimum, maximum);
  });
  was_resized_ = queues_.plan().dialect == Dialect::fair;
  next_fair_shares_ = {};
}

void Capacities::refresh_fair_shares() {
  const std::optional<Time> due = fair_shares_due();
  if (!due || now_ < *due) return;
  if (queues_.all().size() > kMostQueuesInSmallTree) next_fair_shares_ = now_ + kLargeTreeInterval;
  Queues::BySequence changed = queues_.take_activity_changes();
  if (std::exchange(was_resized_, false)) {
    shares_.clear();
    for (const Partition* partition : nodes_.partitions())
      shares_.emplace_back(accounts_, *partition);
    for (const Queue* queue : queues_.all()) changed.emplace(queue->sequence, queue);
  }
  for (ActiveShares& shares : shares_) shares.follow(changed);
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
