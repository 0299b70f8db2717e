#include "policies/scheduler/preemption/entitlements.h"

#include <cmath>
#include <span>

#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/ledger/turns.h"
#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/placement/node_search.h"
#include "policies/scheduler/queues/queue.h"
#include "policies/shares/measure.h"

namespace heddle::engine {
namespace {

// The least and the most that a queue can be due.
struct DueRange {
  Resources least;  // Held by protected leaves.
  Resources most;
};

// A queue's part in the division of one resource type: its weight times a level that is common to
// all siblings, within its bounds.
struct WeightedPart {
  double weight = 0;
  double least = 0;
  double most = 0;

  double at(double level) const { return std::clamp(weight * level, least, most); }
};

// The level at which the parts hold `amount`, or are all full.
double level_for(std::span<const WeightedPart> parts, double amount) {
  constexpr int kBisections = 80;
  double low = 0;
  double high = 0;
  for (const WeightedPart& part : parts) {
    if (part.weight > 0) high = std::max(high, part.most / part.weight);
  }
  for (int step = 0; step < kBisections; ++step) {
    const double level = (low + high) / 2;
    double held = 0;
    for (const WeightedPart& part : parts) held += part.at(level);
    (held < amount ? low : high) = level;
  }
  return high;
}

// Those of no weight share equally what the others leave.
std::vector<int64_t> divide(std::vector<WeightedPart> parts, int64_t amount) {
  constexpr double kRoundingSlack = 1e-3;
  for (int round = 0; round < 2; ++round) {
    const double level = level_for(parts, static_cast<double>(amount));
    for (WeightedPart& part : parts) {
      part.least = part.at(level);
      part.weight = part.weight > 0 ? 0 : 1;
    }
  }
  std::vector<int64_t> amounts;
  amounts.reserve(parts.size());
  for (const WeightedPart& part : parts) {
    amounts.push_back(static_cast<int64_t>(std::floor(part.least + kRoundingSlack)));
  }
  return amounts;
}

template <class Visit>
void for_each_live_ask(const Asks& asks, const QueueAccount& leaf, Visit visit) {
  if (leaf.pending_containers == 0) return;
  for (const auto& [seniority, application] : leaf.queue->applications) {
    for (const auto& [id, ask] : asks.of(*application)) {
      if (ask->ready && ask->partition == leaf.pool->partition && could_ever_place(*ask))
        visit(*ask);
    }
  }
}

DueRange range_of_leaf(const Asks& asks, const QueueAccount& leaf) {
  struct Wanted {
    Resources all;
    Resources largest;
  };
  absl::flat_hash_map<const UserAccount*, Wanted> wanted;
  for_each_live_ask(asks, leaf, [&](const PendingAsk& ask) {
    Wanted& by_user = wanted[&ask.user()];
    by_user.all += ask.size * ask.count;
    by_user.largest = max_each(by_user.largest, ask.size);
  });
  DueRange range{.most = leaf.used};
  for (const auto& [user, by_user] : wanted) {
    const Resources ceiling = user_ceiling(*user);
    Resources room = max_each(ceiling - user->used, {});
    // A user below its limit is granted a whole container, however little is left.
    if (is_below(leaf.plan(), user->used, ceiling)) room = max_each(room, by_user.largest);
    range.most += min_each(by_user.all, room);
  }
  if (!leaf.spec().preemption.preemptable) range.least = leaf.used;
  return range;
}

std::vector<Resources> ideal_shares(const PreemptionInputs& inputs, const Partition& partition) {
  const auto account_at = [&](size_t position) -> const QueueAccount& {
    return inputs.account_at(position, partition);
  };
  const QueueTree& tree = inputs.queues.tree();
  std::vector<DueRange> ranges(tree.size());
  for (size_t position = tree.size(); position-- > 1;) {
    const QueueSpec& spec = tree[position];
    DueRange& range = ranges[position];
    if (spec.leaf) range = range_of_leaf(inputs.asks, account_at(position));
    range.most = max_each(min_each(range.most, account_at(position).maximum), range.least);
    ranges[*spec.parent].least += range.least;
    ranges[*spec.parent].most += range.most;
  }
  std::vector<Resources> shares(tree.size());
  shares.front() = partition.size;
  for (size_t position = 0; position < shares.size(); ++position) {
    const std::vector<size_t>& children = tree[position].children;
    for (size_t type = 0; type < inputs.queues.plan().types.size() && !children.empty(); ++type) {
      std::vector<WeightedPart> parts;
      parts.reserve(children.size());
      for (const size_t child : children) {
        parts.push_back({static_cast<double>(account_at(child).minimum[type]),
                         static_cast<double>(ranges[child].least[type]),
                         static_cast<double>(ranges[child].most[type])});
      }
      const std::vector<int64_t> divided = divide(std::move(parts), shares[position][type]);
      for (size_t child = 0; child < children.size(); ++child) {
        shares[children[child]][type] = divided[child];
      }
    }
    shares[position] = max_each(shares[position], account_at(position).minimum);
  }
  return shares;
}

}  // namespace

const Resources& floor_of(const QueueAccount& queue) {
  return queue.plan().dialect == Dialect::fair ? queue.fair_share : queue.minimum;
}

size_t floor_type(const QueueAccount& queue, const Resources& held) {
  const size_t type = queue.measure().dominant_type(held);
  return queue.plan().dialect == Dialect::fair && queue.fair_share[type] == 0 ? kMemory : type;
}

bool keeps_floor(const QueueAccount& queue, const Resources& kept, const Resources& loss) {
  const auto keeps = [&](size_t type) { return kept[type] - loss[type] >= floor_of(queue)[type]; };
  // Earlier victims can change which type is dominant, and both must be kept.
  return keeps(floor_type(queue, queue.used)) && keeps(floor_type(queue, kept));
}

bool is_below(const QueuePlan& plan, const Resources& held, const Resources& target) {
  return held[kMemory] < target[kMemory] && fits(need_of(plan.calculator, held), target);
}

std::vector<const PendingAsk*> live_asks(const Asks& asks, const QueueAccount& leaf) {
  std::vector<std::pair<Rank, const PendingAsk*>> ranked;
  for_each_live_ask(asks, leaf, [&](const PendingAsk& ask) {
    ranked.emplace_back(rank_of(ask.account()), &ask);
  });
  std::ranges::sort(ranked, [](const auto& left, const auto& right) {
    return left.first.sequence != right.first.sequence ? left.first < right.first
                                                       : left.second->rank() < right.second->rank();
  });
  std::vector<const PendingAsk*> live;
  live.reserve(ranked.size());
  for (const auto& [rank, ask] : ranked) live.push_back(ask);
  return live;
}

bool fits_enforced_share(const Capacities& capacities, const PendingAsk& ask) {
  const auto& settings = ask.plan().preemption;
  if (!settings.enabled || settings.observe_only) return false;
  const QueueAccount& leaf = ask.leaf();
  const Resources held = leaf.prospective();
  if (ask.plan().dialect == Dialect::capacity) return fits(ask.need, leaf.minimum - held);
  const auto& own = leaf.spec().preemption;
  const auto fits_in = [&](const Resources& share) {
    return fits(ask.need, memory_alone(share - held));
  };
  return (own.minimum_share_timeout && fits_in(leaf.minimum)) ||
         (own.fair_share_timeout &&
          (fits_in(leaf.fair_share) || capacities.awaits_fair_share(leaf)));
}

std::vector<Resources> compute_dues(const PreemptionInputs& inputs, const Partition& partition) {
  if (inputs.queues.plan().dialect == Dialect::capacity) return ideal_shares(inputs, partition);
  std::vector<Resources> dues;
  for (const Queue* queue : inputs.queues.all()) {
    Resources& due = dues.emplace_back(inputs.account_at(queue->position, partition).fair_share);
    for (size_t type = kVcores; type < kMaxResourceTypes; ++type) {
      if (due[type] == 0) due[type] = kUnlimited;
    }
  }
  return dues;
}

}  // namespace heddle::engine
