#include "policies/scheduler/ordering/ordering.h"

namespace heddle::engine {
namespace {

// Leaves room below for a priority.
constexpr int64_t kTier = int64_t{1} << 33;

// The one that a search reaches is likely to be granted something.
template <class Kind>
const Kind& account_in(const Ranking::Entry& entry) {
  const auto& account = static_cast<const Kind&>(*entry.contender);
  prefetch_account(account);
  return account;
}

const Queue& queue_above(const Account& account) {
  return *static_cast<const QueueAccount*>(account.parent)->queue;
}

// The CapacityScheduler: the least use for its guarantee first, and those with none last. With
// priorities, those decide among the queues on the same side of their guarantees.
Rank rank_by_utilization(const QueueAccount& account, bool by_priority) {
  const double share =
      account.lane->partition->measure.share_of_sum(account.used, account.reserved);
  const bool guaranteed = account.minimum_share > 0;
  Rank rank{.tier = guaranteed ? 0 : 2 * kTier,
            .use = guaranteed ? share / account.minimum_share : share,
            .tie_break = -account.minimum[kMemory],
            .sequence = account.queue->sequence};
  if (by_priority) {
    if (guaranteed && rank.use >= 1) rank.tier = kTier;
    rank.tier -= account.queue->priority;
  }
  return rank;
}

// The FairScheduler: those below their minimum share first, then the least use for its weight.
Rank rank_by_fair_share(const QueueAccount& account, bool all_types) {
  const Measure& measure = account.lane->partition->measure;
  const Queue& queue = *account.queue;
  const Resources held = account.committed();
  const size_t type = all_types ? measure.dominant_type(held) : kMemory;
  const int64_t due = std::min(account.minimum[type], account.used[type] + account.pending[type]);
  if (held[type] < due) {
    return {.use = static_cast<double>(held[type]) / static_cast<double>(due),
            .sequence = queue.sequence};
  }
  const double share = measure.share(held, type);
  if (queue.weight <= 0) return {.tier = 2 * kTier, .use = share, .sequence = queue.sequence};
  return {.tier = kTier, .use = share / queue.weight, .sequence = queue.sequence};
}

Rank rank_of_queue(const Cluster& cluster, const QueueAccount& account) {
  const Ordering ordering = queue_above(account).ordering;
  return cluster.plan->dialect == Dialect::fair
             ? rank_by_fair_share(account, ordering == Ordering::drf)
             : rank_by_utilization(account, ordering == Ordering::priority_utilization);
}

Rank rank_of_application(const ApplicationAccount& account) {
  const Seniority& seniority = account.application->seniority;
  Rank rank{.tie_break = to_micros(seniority.submitted), .sequence = seniority.sequence};
  switch (account.application->leaf->ordering) {
    case Ordering::fair:
      rank.use = static_cast<double>(account.used[kMemory] + account.reserved[kMemory]);
      break;
    case Ordering::drf:
      rank.use = account.lane->partition->measure.dominant_share(account.committed());
      break;
    default:
      rank.tier = seniority.negated_priority;
  }
  return rank;
}

// A leaf orders applications, not users. Users are a level of the tree only so that one at its
// limit drops out with all its applications at once. Each stands where its first application
// does, which is no later than the first that wants one of `shapes`.
const ApplicationAccount& first_application(const Account& leaf, ShapeSet shapes) {
  const Ranking::Entry* best = nullptr;
  leaf.contenders.find(shapes, [&](const Ranking::Entry& tenant) {
    if (best != nullptr && !(tenant.rank < best->rank)) return true;
    const Ranking::Entry* first = account_in<TenantAccount>(tenant).contenders.first(shapes);
    if (best == nullptr || first->rank < best->rank) best = first;
    return first->rank.sequence == tenant.rank.sequence;
  });
  return account_in<ApplicationAccount>(*best);
}

}  // namespace

Rank rank_of(const Cluster& cluster, const Account& account) {
  switch (account.level) {
    case Level::queue:
      return rank_of_queue(cluster, static_cast<const QueueAccount&>(account));
    case Level::application:
      return rank_of_application(static_cast<const ApplicationAccount&>(account));
    case Level::tenant:
      break;
  }
  const auto first = account.contenders.head();
  return first.empty() ? Rank{} : first.front().rank;
}

void rerank(const Cluster& cluster, Account& account) {
  if (account.parent == nullptr) return;
  const ShapeSet wanted = account.contenders.wanted() & account.allowed;
  if (wanted == 0 && account.wanted() == 0) return;
  account.parent->contenders.set(account, wanted != 0 ? rank_of(cluster, account) : Rank{}, wanted);
}

[[gnu::flatten]] void reorder(const Cluster& cluster, Account& account) {
  for (Account* level = &account; level != nullptr; level = level->parent) rerank(cluster, *level);
}

Bid* first_in_order(const QueueAccount& queue, ShapeSet shapes) {
  const QueueAccount* account = &queue;
  while (true) {
    const Ranking::Entry* child = account->contenders.first(shapes);
    if (child == nullptr) return nullptr;
    const auto* below = static_cast<const Account*>(child->contender);
    __builtin_prefetch(&below->allowed);
    if (below->level == Level::tenant) break;
    account = &account_in<QueueAccount>(*child);
    shapes &= account->allowed;
  }
  const ApplicationAccount& first = first_application(*account, shapes);
  prefetch(first.application, &first.application->tenant);
  auto* bid = static_cast<Bid*>(first.contenders.first(shapes)->contender);
  prefetch(*bid->demand);
  return bid;
}

bool precedes(const Cluster& cluster, const ApplicationAccount& left,
              const ApplicationAccount& right) {
  const Account* left_branch = &left.leaf();
  const Account* right_branch = &right.leaf();
  if (left_branch == right_branch) return rank_of_application(left) < rank_of_application(right);
  while (left_branch->parent != right_branch->parent) {
    const Account*& deeper = left_branch->depth > right_branch->depth ? left_branch : right_branch;
    deeper = deeper->parent;
  }
  return rank_of(cluster, *left_branch) < rank_of(cluster, *right_branch);
}

bool precedes(const Cluster& cluster, const Bid& left, const Bid& right) {
  if (left.account == right.account) return rank_of(*left.demand) < rank_of(*right.demand);
  return precedes(cluster, *left.account, *right.account);
}

}  // namespace heddle::engine
