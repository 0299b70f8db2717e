#include "policies/scheduler/explain/why_preemption.h"

#include <fmt/format.h>

#include "policies/scheduler/explain/phrases.h"
#include "policies/scheduler/preemption/entitlements.h"

namespace heddle::engine {
namespace {

constexpr std::string_view kOnlyMoreNodes = "only more nodes or containers that end make room";

std::string monitor_key(std::string_view ending) {
  return fmt::format("yarn.resourcemanager.monitor.capacity.preemption.{}", ending);
}

bool has_fair_shares(const Cluster& cluster) { return cluster.plan->dialect == Dialect::fair; }

std::string_view floor_name(const Cluster& cluster) {
  return has_fair_shares(cluster) ? "fair share" : "guarantee";
}

// "root.a holds 4 GiB against a guarantee of 2 GiB"
std::string holding_of(const Cluster& cluster, const QueueAccount& queue) {
  return fmt::format("{} holds {} against a {} of {}", cluster.spec(*queue.queue).path,
                     amounts(cluster, queue.used), floor_name(cluster),
                     amounts(cluster, floor_of(cluster, queue)));
}

// Where the queue has its value of a term that is handed down.
template <class Term>
std::string inherited_key(const Cluster& cluster, const Queue& queue,
                          Term QueuePreemptionTerms::* term, std::string_view capacity_ending,
                          std::string_view fair_element) {
  const Queue& source = source_of(cluster, queue, [&](const QueueSpec& above) {
    return above.preemption.*term == cluster.spec(queue).preemption.*term;
  });
  return queue_key(cluster, source, capacity_ending, fair_element);
}

std::string protection_key(const Cluster& cluster, const Queue& queue) {
  return inherited_key(cluster, queue, &QueuePreemptionTerms::preemptable, "disable_preemption",
                       "allowPreemptionFrom");
}

std::string fair_timeout_key(const Cluster& cluster, const Queue& queue) {
  if (!cluster.spec(queue).preemption.fair_share_timeout)
    return "<defaultFairSharePreemptionTimeout>";
  return inherited_key(cluster, queue, &QueuePreemptionTerms::fair_share_timeout, "",
                       "fairSharePreemptionTimeout");
}

std::string fair_threshold_key(const Cluster& cluster, const Queue& queue) {
  return fmt::format("{} {}",
                     inherited_key(cluster, queue, &QueuePreemptionTerms::fair_share_threshold, "",
                                   "fairSharePreemptionThreshold"),
                     decimal(cluster.spec(queue).preemption.fair_share_threshold));
}

// No weight lifts a fair share past the maximum, or wins what the siblings' minimum shares take.
std::string share_key(const Cluster& cluster, const QueueAccount& queue, size_t type,
                      int64_t wanted) {
  if (has_fair_shares(cluster) && queue.fair_share[type] == queue.maximum[type])
    return queue_key(cluster, *queue.queue, "", "maxResources");
  int64_t left = queue.parent_queue()->fair_share[type];
  const QueueAccount* largest = nullptr;
  for (const size_t position : cluster.spec(*queue.queue->parent).children) {
    const QueueAccount& sibling = *cluster.queues[position]->accounts.find(*queue.lane);
    if (&sibling == &queue || sibling.fair_share[type] == 0 || sibling.minimum[type] == 0) continue;
    left -= sibling.minimum[type];
    if (largest == nullptr || sibling.minimum[type] > largest->minimum[type]) largest = &sibling;
  }
  if (largest != nullptr && left < wanted)
    return queue_key(cluster, *largest->queue, "", "minResources") + " leaves it no more";
  return queue_key(cluster, *queue.queue, labelled(*queue.lane->partition, "capacity"), "weight");
}

// The first type in which the queue's floor is less than `wanted`, or kMaxResourceTypes.
size_t type_beyond_floor(const Cluster& cluster, const QueueAccount& queue,
                         const Resources& wanted) {
  Resources floor = floor_of(cluster, queue);
  for (size_t type = kVcores; type < kMaxResourceTypes && has_fair_shares(cluster); ++type) {
    if (floor[type] == 0) floor[type] = kUnlimited;
  }
  return first_lacking(wanted, floor);
}

// What the ask's side holds against its share, and what would raise that.
std::string has_its_share(const Cluster& cluster, const Demand& demand) {
  const QueueAccount* queue = &demand.bid().account->leaf();
  const Resources held = cluster.need(max_each(queue->used, queue->prospective()));
  const Resources wanted = held + demand.need;
  // No weight leaves the siblings nothing at all.
  Resources margin;
  for (size_t type = 0; type < kMaxResourceTypes; ++type)
    margin[type] = has_fair_shares(cluster) && wanted[type] > 0 ? 1 : 0;
  // Where even all of the parent's share would not do, it is the parent's that must grow.
  for (; queue->parent != nullptr; queue = queue->parent_queue()) {
    const size_t type = type_beyond_floor(cluster, *queue, wanted);
    if (type == kMaxResourceTypes) break;
    if (type_beyond_floor(cluster, *queue->parent_queue(), wanted + margin) != kMaxResourceTypes)
      continue;
    return fmt::format("{}{} ({})", holding_of(cluster, *queue),
                       queue->used[type] < floor_of(cluster, *queue)[type]
                           ? ", too little for one more container"
                           : "",
                       share_key(cluster, *queue, type, wanted[type] + margin[type]));
  }
  return fmt::format("no larger {} for {} would do, so {}", floor_name(cluster),
                     cluster.spec(*demand.application->leaf).path, kOnlyMoreNodes);
}

bool holds_any(const Application& application, const Lane& lane) {
  const ApplicationAccount* account = application.accounts.find(lane);
  return account != nullptr && account->used != account->masters;
}

// Whether another application of its leaf holds what the rules within a leaf could give it.
bool has_rival(const Cluster& cluster, const Demand& demand) {
  const ApplicationAccount& own = *demand.bid().account;
  const Queue& leaf = *own.application->leaf;
  return std::ranges::any_of(leaf.applications, [&](const auto& entry) {
    const Application& other = *entry.second;
    if (!holds_any(other, *own.lane)) return false;
    const ApplicationAccount& theirs = *other.accounts.find(*own.lane);
    if (has_fair_shares(cluster)) return theirs.used[kMemory] > own.used[kMemory];
    return (leaf.ordering == Ordering::fifo &&
            other.spec.priority < own.application->spec.priority) ||
           (leaf.limits_users && theirs.tenant().used[kMemory] > own.tenant().used[kMemory]);
  });
}

}  // namespace

std::string PreemptionOutlook::explain(Demand& demand) {
  const PreemptionTerms& terms = cluster_.plan->preemption;
  const QueueAccount& leaf = demand.bid().account->leaf();
  const Partition& partition = *demand.partition;
  const auto is_claim = [](const Reservation* kept) { return kept->grounds.has_value(); };
  if (std::ranges::any_of(demand.reservations, is_claim))
    return "Preemption is making room for it.";
  if (!cluster_.plan->has_queue_file && !partition.shared) {
    return fmt::format("With no queue file there is one queue and nothing to preempt for, so {}.",
                       kOnlyMoreNodes);
  }
  if (!terms.enabled || terms.observe_only) return why_it_is_off(demand);
  if (cluster_.recovering) {
    return fmt::format("Nothing is preempted until the nodes have reported after a restart ({}).",
                       kRecoveryWaitKey);
  }
  if (!demand.ready) {
    return fmt::format("Preemption does not act for a master while masters hold their part of {}.",
                       cluster_.spec(*leaf.queue).path);
  }
  if (partition.node_count == 0) return "Nothing is preempted for room that it would only borrow.";
  QueueRules& rules = rules_in(partition);
  const auto could_propose = [&](Reach reach) { return rules.could_propose(demand, reach); };
  if (std::ranges::any_of(kReaches, could_propose) || could_take_within_leaf(demand)) {
    if (is_busy_enough(cluster_, partition)) return next_round();
  }
  const auto has_warrant = [&](Reach reach) {
    return rules.warrant_for(demand, reach).has_value();
  };
  const bool is_starved = std::ranges::any_of(kReaches, has_warrant);
  if (!is_busy_enough(cluster_, partition) && (is_starved || has_rival(cluster_, demand))) {
    return fmt::format(
        "Preemption acts only while more than {} of the cluster is in use "
        "(yarn.scheduler.fair.preemption.cluster-utilization-threshold).",
        decimal(terms.cluster_utilization_threshold));
  }
  return (is_starved ? why_no_victim(demand, rules) : why_not_starved(demand, rules)) +
         why_not_within_leaf(demand);
}

QueueRules& PreemptionOutlook::rules_in(const Partition& partition) {
  const auto [entry, is_new] = rules_.try_emplace(partition.label, trial_, partition);
  if (is_new) entry->second.ignore_pace();
  return entry->second;
}

std::string PreemptionOutlook::why_it_is_off(const Demand& demand) const {
  const QueueAccount& leaf = demand.bid().account->leaf();
  const QueuePreemptionTerms& own = cluster_.spec(*leaf.queue).preemption;
  std::string key = "yarn.resourcemanager.scheduler.monitor.enable";
  if (cluster_.plan->preemption.enabled) {
    key = monitor_key("observe_only");
  } else if (has_fair_shares(cluster_)) {
    key = "yarn.scheduler.fair.preemption";
    if (!own.fair_share_timeout && !own.minimum_share_timeout)
      key += ", with a <defaultFairSharePreemptionTimeout>";
  }
  const Resources& floor = floor_of(cluster_, leaf);
  if (leaf.used[kMemory] < floor[kMemory] && leaf.lane->root->used[kMemory] > leaf.used[kMemory]) {
    return fmt::format("Its queue is below its {}, but preemption is off ({}).",
                       floor_name(cluster_), key);
  }
  return fmt::format("Preemption is off ({}), and {}.", key, has_its_share(cluster_, demand));
}

std::string PreemptionOutlook::next_round() const {
  if (has_fair_shares(cluster_)) {
    return "Preemption can make room for it, in its turn; the next round is within "
           "yarn.scheduler.fair.update-interval-ms.";
  }
  return fmt::format("Preemption can make room for it, in its turn; {}, {} and {} set the pace.",
                     monitor_key("monitoring_interval"), "total_preemption_per_round",
                     "natural_termination_factor");
}

std::string PreemptionOutlook::why_not_starved(const Demand& demand,
                                               const QueueRules& rules) const {
  const QueueAccount& leaf = demand.bid().account->leaf();
  const auto waits = [&](const QueueAccount& queue, std::optional<Time> since, Duration timeout,
                         std::string_view share, const std::string& key) {
    return fmt::format("Preemption waits {} more for {} to have starved below its {} ({}).",
                       time_left(now_ + (timeout - (now_ - since.value_or(now_))), now_),
                       cluster_.spec(*queue.queue).path, share, key);
  };
  if (awaits_fair_share(cluster_, leaf))
    return "Preemption waits for fair shares to be worked out.";
  if (!has_fair_shares(cluster_) ||
      !is_below(cluster_, max_each(leaf.used, leaf.prospective()), rules.due_of(leaf))) {
    return fmt::format("Preemption does not help: {}.", has_its_share(cluster_, demand));
  }
  const Queue& queue = *leaf.queue;
  const QueuePreemptionTerms& own = cluster_.spec(queue).preemption;
  const bool starves =
      is_below(cluster_, leaf.used, scaled(rules.due_of(leaf), own.fair_share_threshold));
  for (const QueueAccount* above = &leaf; above != nullptr; above = above->parent_queue()) {
    const auto& timeout = cluster_.spec(*above->queue).preemption.minimum_share_timeout;
    const std::optional<Time>& since = above->below_minimum_since;
    if (!timeout || !since || now_ - *since >= *timeout) continue;
    if (starves && own.fair_share_timeout && *own.fair_share_timeout < *timeout) break;
    return waits(
        *above, since, *timeout, "minimum share",
        inherited_key(cluster_, *above->queue, &QueuePreemptionTerms::minimum_share_timeout, "",
                      "minSharePreemptionTimeout"));
  }
  if (!own.fair_share_timeout) {
    return fmt::format("{}, but preemption needs a timeout, and it has none ({}).",
                       holding_of(cluster_, leaf), fair_timeout_key(cluster_, queue));
  }
  if (!starves) {
    return fmt::format("{}, and preemption acts only further below it ({}).",
                       holding_of(cluster_, leaf), fair_threshold_key(cluster_, queue));
  }
  return waits(leaf, leaf.below_fair_share_since, *own.fair_share_timeout, "fair share",
               fair_timeout_key(cluster_, queue));
}

std::string PreemptionOutlook::why_no_victim(const Demand& demand, const QueueRules& rules) const {
  const QueueAccount& own = demand.bid().account->leaf();
  const Measure& measure = demand.partition->measure;
  // The leaf that is furthest above its floor, among the protected ones and among the others.
  std::array<std::pair<double, const QueueAccount*>, 2> furthest{};
  for (const auto& queue : cluster_.queues) {
    const QueueSpec& spec = cluster_.spec(*queue);
    const QueueAccount& leaf = rules.account_at(queue->position);
    if (!spec.leaf || &leaf == &own) continue;
    const double excess = measure.share(leaf.used - leaf.leaving - floor_of(cluster_, leaf),
                                        floor_type(cluster_, leaf, leaf.used));
    auto& known = furthest[spec.preemption.preemptable ? 1 : 0];
    if (excess > known.first) known = {excess, &leaf};
  }
  const auto& [shielded, open] = furthest;
  if (shielded.second != nullptr &&
      shielded.first >= std::min(open.first, measure.dominant_share(demand.need))) {
    return fmt::format("{}, but is protected from preemption ({}).",
                       holding_of(cluster_, *shielded.second),
                       protection_key(cluster_, *shielded.second->queue));
  }
  const std::string remedy =
      rules.is_owed(own, demand) ? std::string(kOnlyMoreNodes) : has_its_share(cluster_, demand);
  if (open.second == nullptr) {
    const QueueAccount& root = *own.lane->root;
    const size_t type = first_lacking(demand.need, root.maximum - root.used);
    if (has_fair_shares(cluster_) && type != kMemory && type < kMaxResourceTypes &&
        root.queue->ordering != Ordering::drf) {
      return fmt::format(
          "Preemption evens out only memory, not {}, unless the policy is drf "
          "(<defaultQueueSchedulingPolicy>).",
          cluster_.plan->types.name(type));
    }
    return fmt::format("Preemption does not help: no other queue is above its {}, and {}.",
                       floor_name(cluster_), remedy);
  }
  const QueueAccount& other = *open.second;
  const PreemptionTerms& terms = cluster_.plan->preemption;
  if (rules.is_ignored(other)) {
    return fmt::format("{}, which is too little above it for preemption ({} {}).",
                       holding_of(cluster_, other), monitor_key("max_ignored_over_capacity"),
                       decimal(terms.ignored_over_capacity));
  }
  if (!has_fair_shares(cluster_) &&
      std::min(terms.most_per_round, terms.termination_factor) == Fraction{}) {
    return fmt::format(
        "Preemption takes nothing while {} is 0.",
        monitor_key(terms.most_per_round == Fraction{} ? "total_preemption_per_round"
                                                       : "natural_termination_factor"));
  }
  return fmt::format(
      "Preemption cannot clear that much on a node that it may use and leave the other queues "
      "their shares: {}, and {}.",
      holding_of(cluster_, other), remedy);
}

bool PreemptionOutlook::could_take_within_leaf(const Demand& demand) {
  if (!has_rival(cluster_, demand)) return false;
  plan_within_queue(trial_, demand.bid().account->leaf());
  const bool could = std::ranges::count(trial_.proposals, &demand, &Proposal::demand) > 0;
  while (!trial_.proposals.empty()) trial_.retract_last();
  return could;
}

std::string PreemptionOutlook::why_not_within_leaf(const Demand& demand) const {
  if (!has_rival(cluster_, demand)) return "";
  const ApplicationAccount& account = *demand.bid().account;
  const QueueAccount& leaf = account.leaf();
  const Queue& queue = *leaf.queue;
  const QueuePreemptionTerms& own = cluster_.spec(queue).preemption;
  const PreemptionTerms& terms = cluster_.plan->preemption;
  const auto within = [&](std::string_view what, const std::string& key) {
    return fmt::format(" Within its queue, preemption {} ({}).", what, key);
  };
  if (!own.preemptable) return within("is off", protection_key(cluster_, queue));
  if (has_fair_shares(cluster_)) {
    if (queue.ordering == Ordering::fifo)
      return within("is off under fifo", queue_key(cluster_, queue, "", "schedulingPolicy"));
    if (!own.fair_share_timeout)
      return within("needs a timeout", fair_timeout_key(cluster_, queue));
    const std::optional<Time>& since = account.below_fair_share_since;
    if (since && now_ - *since < *own.fair_share_timeout) {
      return within(
          fmt::format("waits {} more",
                      time_left(now_ + (*own.fair_share_timeout - (now_ - *since)), now_)),
          fair_timeout_key(cluster_, queue));
    }
    if (since) return " Within its queue, no application can spare that much of its equal part.";
    return within("serves only an application that has starved below its equal part",
                  fair_threshold_key(cluster_, queue));
  }
  if (!terms.within_queues) return within("is off", monitor_key("intra-queue-preemption.enabled"));
  if (!own.preemptable_within) {
    return within("is off",
                  inherited_key(cluster_, queue, &QueuePreemptionTerms::preemptable_within,
                                "intra-queue-preemption.disable_preemption", ""));
  }
  if (!is_full_enough(cluster_, leaf)) {
    return within("acts only once the queue holds more of its guarantee",
                  monitor_key("intra-queue-preemption.minimum-threshold"));
  }
  if (!leaf.leaving.is_zero() || leaf.minimum.is_zero() ||
      terms.within_most_per_round == Fraction{}) {
    return within("takes only a part of the guarantee at a time",
                  monitor_key("intra-queue-preemption.max-allowable-limit"));
  }
  return within("takes only from a lower priority, or from a user above its share",
                queue_key(cluster_, queue, "minimum-user-limit-percent", ""));
}

}  // namespace heddle::engine
