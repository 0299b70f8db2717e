#include "policies/scheduler/limits/master_limits.h"

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/ledger/applications.h"
#include "policies/scheduler/limits/queue_limits.h"
#include "policies/scheduler/limits/room_for_tasks.h"
#include "policies/scheduler/placement/avoided_nodes.h"
#include "policies/scheduler/placement/placement.h"
#include "policies/shares/master_limit.h"

namespace heddle::engine {
namespace {

constexpr Duration kMasterWatchInterval = std::chrono::seconds(1);

Resources reachable_by(const QueueAccount& queue) {
  const QueueAccount* parent = queue.parent_queue();
  if (parent == nullptr) return queue.maximum;
  const Resources left_by_siblings = reachable_by(*parent) - parent->used + queue.used;
  return min_each(queue.maximum, max_each(left_by_siblings, {}));
}

MasterLimitBasis basis_of(const Cluster& cluster, const QueueAccount& leaf) {
  const Partition& partition = *leaf.lane->partition;
  return {.label = partition.label,
          .partition_size = partition.size,
          .minimum = guarantee_for_limits(cluster, leaf),
          .maximum = leaf.maximum,
          .reachable = reachable_by(leaf),
          .fair_share = leaf.fair_share};
}

bool passes_master_limit(const Cluster& cluster, const Resources& held, const Resources& size,
                         const std::optional<Resources>& limit) {
  if (!limit) return true;
  if (cluster.plan->calculator == Calculator::memory_only) {
    return held[kMemory] + size[kMemory] <= (*limit)[kMemory];
  }
  return fits(size, *limit - held);
}

// One that can never be placed must not use up the limit.
bool could_ever_start(const Demand& master) {
  return fits(master.need, master.bid().account->leaf().maximum) && could_ever_place(master);
}

std::pair<Seniority, AskId> place_in_line(const Demand& master) {
  return {master.application->seniority, master.ask.id};
}

void count_as_cleared(const Demand& master, int64_t change) {
  TenantAccount& user = master.bid().account->tenant();
  user.masters_cleared += master.ask.size * change;
  for (QueueAccount* queue = &user.leaf(); queue != nullptr; queue = queue->parent_queue()) {
    queue->masters_cleared += master.ask.size * change;
  }
}

void watch_crowd(Cluster& cluster, QueueAccount& leaf, std::optional<Time> until) {
  cluster.master_watchers.add(leaf);
  cluster.masters_crowd = true;
  if (until) cluster.crowding_ends = std::min(*until, cluster.crowding_ends.value_or(*until));
}

void review_watchers_soon(Cluster& cluster) {
  cluster.masters_crowd = false;
  cluster.crowding_ends.reset();
  while (QueueAccount* leaf = cluster.master_watchers.pop()) review_masters_soon(cluster, *leaf);
}

void review_leaf(Cluster& cluster, QueueAccount& leaf) {
  const QueueSpec& spec = cluster.spec(*leaf.queue);
  MasterLimitBasis basis = basis_of(cluster, leaf);
  const auto limit = master_limit(*cluster.plan, spec, basis);
  const auto has_room = [&] {
    const Resources held = leaf.masters + leaf.masters_cleared;
    return held.is_zero() ||
           passes_master_limit(cluster, held, cluster.plan->minimum_allocation, limit);
  };
  // A long line is mostly one user's masters of one size, and one refusal answers for them all.
  const Demand* refused = nullptr;
  const auto is_like_refused = [&](const Demand& master) {
    return refused != nullptr && refused->application->tenant == master.application->tenant &&
           refused->ask.size == master.ask.size && refused->ask.count == master.ask.count;
  };
  for (auto next = leaf.masters_waiting.begin();
       next != leaf.masters_waiting.end() && has_room();) {
    const auto [place, master] = *next++;
    if (is_like_refused(*master) || !could_ever_start(*master)) continue;
    if (const std::optional<MasterRefusal> refusal = master_refusal(cluster, *master)) {
      if (refusal->crowded != nullptr) watch_crowd(cluster, leaf, refusal->until);
      refused = master;
      continue;
    }
    clear_master(cluster, *master);
    next = leaf.masters_waiting.upper_bound(place);
  }
  if (leaf.masters_waiting.empty()) return;
  basis.reachable = leaf.maximum;
  if (master_limit(*cluster.plan, spec, basis) != limit) cluster.master_watchers.add(leaf);
}

}  // namespace

std::optional<Resources> master_limit_of(const Cluster& cluster, const QueueAccount& leaf) {
  return master_limit(*cluster.plan, cluster.spec(*leaf.queue), basis_of(cluster, leaf));
}

std::optional<MasterRefusal> master_refusal(const Cluster& cluster, const Demand& master) {
  const TenantAccount& user = master.bid().account->tenant();
  const QueueAccount& leaf = user.leaf();
  const QueueSpec& spec = cluster.spec(*leaf.queue);
  const MasterLimitBasis basis = basis_of(cluster, leaf);
  const Resources size = master.ask.size * master.ask.count;

  const Resources in_leaf = leaf.masters + leaf.masters_cleared;
  if (in_leaf.is_zero()) return crowding_refusal(cluster, master);
  const auto leaf_limit = master_limit(*cluster.plan, spec, basis);
  if (!passes_master_limit(cluster, in_leaf, size, leaf_limit)) {
    return MasterRefusal{.limit = *leaf_limit, .held = in_leaf};
  }
  const Resources of_user = user.masters + user.masters_cleared;
  const auto limit_of_user =
      user_master_limit(*cluster.plan, spec, basis, leaf.active_users, user.tenant->weight);
  if (!passes_master_limit(cluster, of_user, size, limit_of_user)) {
    return MasterRefusal{.by_user_limit = true, .limit = *limit_of_user, .held = of_user};
  }
  return crowding_refusal(cluster, master);
}

void enqueue_master(Cluster& cluster, Demand& master) {
  if (master.master_cleared) return;
  QueueAccount& leaf = master.bid().account->leaf();
  leaf.masters_waiting.emplace(place_in_line(master), &master);
  ++master.application->masters_waiting;
  recount_application(cluster, *master.application);
  review_masters_soon(cluster, leaf);
}

void dequeue_master(Cluster& cluster, Demand& master) {
  if (master.bid().account->leaf().masters_waiting.erase(place_in_line(master)) == 0) return;
  --master.application->masters_waiting;
  recount_application(cluster, *master.application);
}

void recount_master(Cluster& cluster, const Demand& master, int64_t change) {
  TenantAccount& user = master.bid().account->tenant();
  for (QueueAccount* queue = &user.leaf(); queue != nullptr; queue = queue->parent_queue()) {
    queue->pending_masters += change;
  }
  if (master.master_cleared) count_as_cleared(master, change);
  if (change < 0)
    (master.master_cleared ? note_master_gone : review_masters_soon)(cluster, user.leaf());
}

void clear_master(Cluster& cluster, Demand& master) {
  dequeue_master(cluster, master);
  master.master_cleared = true;
  // Its time in the line was no wait for a node.
  master.last_granted = cluster.now;
  if (master.avoidance) restart_avoidance(cluster, master, cluster.now);
  count_as_cleared(master, master.ask.count);
  refresh_readiness(cluster, master);
}

void note_master_gone(Cluster& cluster, QueueAccount& leaf) {
  review_masters_soon(cluster, leaf);
  if (cluster.masters_crowd) review_watchers_soon(cluster);
}

// Leaves may compete for the last places, so those with no master go first, and then the senior.
void review_masters(Cluster& cluster) {
  absl::InlinedVector<QueueAccount*, 4> leaves;
  while (QueueAccount* leaf = cluster.master_reviews.pop()) {
    if (!leaf->masters_waiting.empty()) leaves.push_back(leaf);
  }
  std::ranges::sort(leaves, {}, [](const QueueAccount* leaf) {
    return std::pair(!leaf->masters.is_zero(), leaf->masters_waiting.begin()->first);
  });
  for (QueueAccount* leaf : leaves) review_leaf(cluster, *leaf);
}

std::optional<Time> master_watch_due(const Cluster& cluster) {
  if (!cluster.released_since_master_review) return cluster.crowding_ends;
  return cluster.next_master_review;
}

void review_watching_leaves(Cluster& cluster) {
  const std::optional<Time> due = master_watch_due(cluster);
  if (!due || cluster.now < *due) return;
  cluster.released_since_master_review = false;
  cluster.next_master_review = cluster.now + kMasterWatchInterval;
  review_watchers_soon(cluster);
}

}  // namespace heddle::engine
