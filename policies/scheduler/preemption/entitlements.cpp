#include "policies/scheduler/preemption/entitlements.h"

#include <cmath>
#include <span>

#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/ordering/ordering.h"
#include "policies/scheduler/placement/placement.h"

namespace heddle::engine {
namespace {

struct Appetite {
  Resources least;  // Held by protected leaves.
  Resources most;
};

struct Vessel {
  double weight = 0;
  double least = 0;
  double most = 0;

  double at(double level) const { return std::clamp(weight * level, least, most); }
};

// The level at which the vessels hold `amount`, or are all full.
double level_for(std::span<const Vessel> vessels, double amount) {
  constexpr int kBisections = 80;
  double low = 0;
  double high = 0;
  for (const Vessel& vessel : vessels) {
    if (vessel.weight > 0) high = std::max(high, vessel.most / vessel.weight);
  }
  for (int step = 0; step < kBisections; ++step) {
    const double level = (low + high) / 2;
    double held = 0;
    for (const Vessel& vessel : vessels) held += vessel.at(level);
    (held < amount ? low : high) = level;
  }
  return high;
}

// Those of no weight share equally what the others leave.
std::vector<int64_t> pour(std::vector<Vessel> vessels, int64_t amount) {
  constexpr double kRoundingSlack = 1e-3;
  for (int pouring = 0; pouring < 2; ++pouring) {
    const double level = level_for(vessels, static_cast<double>(amount));
    for (Vessel& vessel : vessels) {
      vessel.least = vessel.at(level);
      vessel.weight = vessel.weight > 0 ? 0 : 1;
    }
  }
  std::vector<int64_t> amounts;
  amounts.reserve(vessels.size());
  for (const Vessel& vessel : vessels) {
    amounts.push_back(static_cast<int64_t>(std::floor(vessel.least + kRoundingSlack)));
  }
  return amounts;
}

Appetite appetite_of_leaf(const Cluster& cluster, const QueueAccount& leaf) {
  struct Wanted {
    Resources all;
    Resources largest;
  };
  absl::flat_hash_map<const TenantAccount*, Wanted> wanted;
  for (const Demand* demand : live_demands(cluster, leaf)) {
    Wanted& by_user = wanted[&demand->bid().account->tenant()];
    by_user.all += demand->ask.size * demand->ask.count;
    by_user.largest = max_each(by_user.largest, demand->ask.size);
  }
  Appetite appetite{.most = leaf.used};
  for (const auto& [user, by_user] : wanted) {
    const Resources ceiling = user_ceiling(cluster, *user);
    Resources room = max_each(ceiling - user->used, {});
    // A user below its limit is granted a whole container, however little is left.
    if (is_below(cluster, user->used, ceiling)) room = max_each(room, by_user.largest);
    appetite.most += min_each(by_user.all, room);
  }
  if (!cluster.spec(*leaf.queue).preemption.preemptable) appetite.least = leaf.used;
  return appetite;
}

std::vector<Resources> ideal_shares(const Cluster& cluster, const Lane& lane) {
  const auto account_at = [&](size_t position) -> const QueueAccount& {
    return *cluster.queues[position]->accounts.find(lane);
  };
  std::vector<Appetite> appetites(cluster.tree.size());
  for (size_t position = cluster.tree.size(); position-- > 1;) {
    const QueueSpec& spec = cluster.tree[position];
    Appetite& appetite = appetites[position];
    if (spec.leaf) appetite = appetite_of_leaf(cluster, account_at(position));
    appetite.most = max_each(min_each(appetite.most, account_at(position).maximum), appetite.least);
    appetites[*spec.parent].least += appetite.least;
    appetites[*spec.parent].most += appetite.most;
  }
  std::vector<Resources> shares(cluster.tree.size());
  shares.front() = lane.partition->size;
  for (size_t position = 0; position < shares.size(); ++position) {
    const std::vector<size_t>& children = cluster.tree[position].children;
    for (size_t type = 0; type < cluster.plan->types.size() && !children.empty(); ++type) {
      std::vector<Vessel> vessels;
      vessels.reserve(children.size());
      for (const size_t child : children) {
        vessels.push_back({static_cast<double>(account_at(child).minimum[type]),
                           static_cast<double>(appetites[child].least[type]),
                           static_cast<double>(appetites[child].most[type])});
      }
      const std::vector<int64_t> poured = pour(std::move(vessels), shares[position][type]);
      for (size_t child = 0; child < children.size(); ++child) {
        shares[children[child]][type] = poured[child];
      }
    }
    shares[position] = max_each(shares[position], account_at(position).minimum);
  }
  return shares;
}

}  // namespace

const Resources& floor_of(const Cluster& cluster, const QueueAccount& queue) {
  return cluster.plan->dialect == Dialect::fair ? queue.fair_share : queue.minimum;
}

size_t floor_type(const Cluster& cluster, const QueueAccount& queue, const Resources& held) {
  const size_t type = queue.lane->partition->measure.dominant_type(held);
  return cluster.plan->dialect == Dialect::fair && queue.fair_share[type] == 0 ? kMemory : type;
}

bool keeps_floor(const Cluster& cluster, const QueueAccount& queue, const Resources& kept,
                 const Resources& loss) {
  const auto keeps = [&](size_t type) {
    return kept[type] - loss[type] >= floor_of(cluster, queue)[type];
  };
  // Earlier victims can change which type is dominant, and both must be kept.
  return keeps(floor_type(cluster, queue, queue.used)) && keeps(floor_type(cluster, queue, kept));
}

bool is_below(const Cluster& cluster, const Resources& held, const Resources& target) {
  return held[kMemory] < target[kMemory] && fits(cluster.need(held), target);
}

std::vector<Demand*> live_demands(const Cluster& cluster, const QueueAccount& leaf) {
  std::vector<Demand*> demands;
  if (leaf.pending_containers == 0) return demands;
  for (const auto& [seniority, application] : leaf.queue->applications) {
    for (const auto& [id, demand] : application->demands) {
      if (demand->ready && demand->partition == leaf.lane->partition && could_ever_place(*demand)) {
        demands.push_back(demand.get());
      }
    }
  }
  std::ranges::sort(demands, [&](const Demand* left, const Demand* right) {
    return precedes(cluster, left->bid(), right->bid());
  });
  return demands;
}

bool fits_enforced_share(const Cluster& cluster, const Demand& demand) {
  const PreemptionTerms& terms = cluster.plan->preemption;
  if (!terms.enabled || terms.observe_only) return false;
  const QueueAccount& leaf = demand.bid().account->leaf();
  const Resources held = leaf.prospective();
  if (cluster.plan->dialect == Dialect::capacity) return fits(demand.need, leaf.minimum - held);
  const QueuePreemptionTerms& own = cluster.spec(*leaf.queue).preemption;
  const auto fits_in = [&](const Resources& share) {
    return fits(demand.need, memory_alone(share - held));
  };
  return (own.minimum_share_timeout && fits_in(leaf.minimum)) ||
         (own.fair_share_timeout && (fits_in(leaf.fair_share) || awaits_fair_share(cluster, leaf)));
}

bool awaits_fair_share(const Cluster& cluster, const QueueAccount& leaf) {
  return cluster.plan->dialect == Dialect::fair && cluster.fair_shares_stale &&
         leaf.fair_share.is_zero() && leaf.queue->weight > 0;
}

std::vector<Resources> compute_dues(const Cluster& cluster, const Partition& partition) {
  const Lane& lane = partition.lane(LaneKind::guaranteed);
  if (cluster.plan->dialect == Dialect::capacity) return ideal_shares(cluster, lane);
  std::vector<Resources> dues;
  for (const auto& queue : cluster.queues) {
    Resources& due = dues.emplace_back(queue->accounts.find(lane)->fair_share);
    for (size_t type = kVcores; type < kMaxResourceTypes; ++type) {
      if (due[type] == 0) due[type] = kUnlimited;
    }
  }
  return dues;
}

}  // namespace heddle::engine
