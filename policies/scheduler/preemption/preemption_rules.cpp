#include "policies/scheduler/preemption/preemption_rules.h"

#include <numeric>

#include "policies/scheduler/preemption/entitlements.h"
#include "policies/scheduler/preemption/preemption_record.h"

namespace heddle::engine {
namespace {

// The ask's queue that stands directly below the first one that it shares with the container.
const QueueAccount& branch_against(const Demand& demand, const Allocation& container) {
  const QueueAccount* queue = &demand.bid().account->leaf();
  while (!is_under(container.account, queue->parent)) queue = queue->parent_queue();
  return *queue;
}

bool is_borrower(const Allocation& container) {
  return container.account->lane->kind == LaneKind::borrowed;
}

// The victims are counted as leaving.
bool breaks_a_floor(const Cluster& cluster, const Proposal& proposal) {
  return std::ranges::any_of(proposal.victims, [&](const Allocation* victim) {
    count_as_leaving(*victim, -1);
    const bool intact = leaves_floors_intact(cluster, *victim, *proposal.demand);
    count_as_leaving(*victim, 1);
    return !intact;
  });
}

}  // namespace

QueueRules::QueueRules(Round& round, const Partition& partition)
    : round_(round),
      cluster_(round.cluster),
      partition_(partition),
      is_fair_(cluster_.plan->dialect == Dialect::fair),
      dues_(compute_dues(cluster_, partition)),
      limits_(dues_.size()) {
  for (size_t position = 1; position < dues_.size(); ++position) {
    QueueAccount& queue = account_at(position);
    limits_[position] =
        is_fair_ ? limits_after_timeouts(queue) : Limits{queue.minimum, dues_[position]};
  }
}

QueueAccount& QueueRules::account_at(size_t position) const {
  return *cluster_.queues[position]->accounts.find(partition_.lane(LaneKind::guaranteed));
}

// The FairScheduler's queues may preempt only once they have starved for their timeouts.
QueueRules::Limits QueueRules::limits_after_timeouts(QueueAccount& queue) {
  const QueueSpec& spec = cluster_.spec(*queue.queue);
  const QueuePreemptionTerms& own = spec.preemption;
  const auto starves = [&](const Resources& target) {
    return queue.pending_containers > 0 && is_below(cluster_, queue.used, target);
  };
  Limits limits{queue.minimum, due_of(queue)};
  // A minimum share binds only the types that it names and that the policy divides.
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    const int64_t due = limits.last[type];
    const bool binds = type == kMemory || (due != kUnlimited && limits.first[type] > 0);
    limits.first[type] = binds ? std::min(limits.first[type], due) : due;
  }
  if (!round_.has_starved(starves(limits.first), queue.below_minimum_since,
                          own.minimum_share_timeout)) {
    limits.first = {};
  }
  // A parent below its fair share has leaves below theirs, and their own timeouts apply.
  if (!round_.has_starved(spec.leaf && starves(scaled(limits.last, own.fair_share_threshold)),
                          queue.below_fair_share_since, own.fair_share_timeout)) {
    limits.last = limits.first;
  }
  return limits;
}

// Unlike a guarantee, a minimum share is not divided among the children.
const QueueAccount* QueueRules::starved_parent_of(const QueueAccount& leaf) const {
  if (!is_fair_) return nullptr;
  const QueueAccount* queue = leaf.parent_queue();
  while (queue != nullptr &&
         !is_below(cluster_, queue->prospective(), limits_[queue->queue->position].first)) {
    queue = queue->parent_queue();
  }
  return queue;
}

bool QueueRules::is_starved(const QueueAccount& leaf) const {
  if (leaf.pending_containers == 0) return false;
  const Resources& limit =
      starved_parent_of(leaf) != nullptr ? due_of(leaf) : limits_[leaf.queue->position].last;
  return leaf.prospective()[kMemory] < limit[kMemory];
}

bool QueueRules::is_owed(const QueueAccount& queue, const Demand& demand) const {
  return fits(demand.need, (is_fair_ ? due_of(queue) : queue.minimum) - queue.prospective());
}

std::optional<Warrant> QueueRules::warrant_for(const Demand& demand, Reach reach) const {
  const QueueAccount& leaf = demand.bid().account->leaf();
  const auto allows = [&](const QueueAccount& queue, const Resources& limit) {
    return reach == Reach::within_share ? fits(demand.need, limit - queue.prospective())
                                        : is_below(cluster_, queue.prospective(), limit);
  };
  const auto& [first, last] = limits_[leaf.queue->position];
  if (reach == Reach::past_share && fits(demand.need, last - leaf.prospective())) return {};
  if (reach == Reach::below_floors) {
    const QueueAccount* queue = &leaf;
    while (queue->parent != nullptr && !is_owed(*queue, demand)) queue = queue->parent_queue();
    if (queue->parent == nullptr) return {};
  }
  if (allows(leaf, last)) {
    const bool by_first = allows(leaf, first);
    if (is_fair_) return Warrant{reach, by_first ? Grounds::minimum_share : Grounds::fair_share};
    const bool by_guarantee =
        reach == Reach::below_floors || (reach == Reach::within_share && by_first);
    return Warrant{reach, by_guarantee ? Grounds::queue_guarantee : Grounds::queue_balance};
  }
  const QueueAccount* parent = starved_parent_of(leaf);
  if (parent == nullptr || !allows(leaf, due_of(leaf)) ||
      !allows(*parent, limits_[parent->queue->position].first)) {
    return {};
  }
  return Warrant{reach, Grounds::minimum_share, parent};
}

bool QueueRules::is_ignored(const QueueAccount& leaf) const {
  const Fraction ignored = cluster_.plan->preemption.ignored_over_capacity;
  return !is_fair_ && fits(cluster_.need(leaf.used), leaf.minimum + scaled(leaf.minimum, ignored));
}

void QueueRules::set_allowances() {
  allowances_.resize(dues_.size());
  given_.resize(dues_.size());
  double total = 0;
  for (size_t position = 0; position < dues_.size(); ++position) {
    const QueueSpec& spec = cluster_.tree[position];
    const QueueAccount& leaf = account_at(position);
    if (!spec.leaf || !spec.preemption.preemptable || is_ignored(leaf)) continue;
    allowances_[position] = partition_.measure.dominant_share(leaf.used - dues_[position]);
    given_[position] = leaf.leaving;
    total += allowances_[position];
  }
  if (is_fair_ || total <= 0) return;
  const PreemptionTerms& terms = cluster_.plan->preemption;
  const double pace = std::min(1.0, terms.most_per_round.to_double() / total) *
                      terms.termination_factor.to_double();
  for (double& allowance : allowances_) allowance *= pace;
}

void QueueRules::set_fractions() {
  fractions_.assign(dues_.size(), {});
  std::vector<bool> may_give(dues_.size());
  for (size_t position = dues_.size(); position-- > 1;) {
    if (allowances_[position] <= 0 && !may_give[position]) continue;
    const size_t parent = *cluster_.tree[position].parent;
    may_give[parent] = true;
    const QueueAccount& queue = account_at(position);
    const double share = partition_.measure.share(queue.used - floor_of(cluster_, queue),
                                                  floor_type(cluster_, queue, queue.used));
    if (share > 0 && queue.leaving.is_zero()) fractions_[parent].shares.push_back(share);
  }
  for (auto& [shares, sums] : fractions_) {
    std::ranges::sort(shares);
    std::partial_sum(shares.begin(), shares.end(), std::back_inserter(sums));
  }
}

bool QueueRules::is_available(const Allocation& container, Reach reach) const {
  const Queue& leaf = *container.application->leaf;
  if (is_borrower(container)) return cluster_.spec(leaf).preemption.preemptable;
  const Resources& given = given_[leaf.position];
  if (reach == Reach::past_share &&
      is_below(cluster_, container.account->leaf().used - given - container.size(),
               dues_[leaf.position])) {
    return false;
  }
  return (paced_ ? partition_.measure.dominant_share(given) : 0) + Measure::kTolerance <
         allowances_[leaf.position];
}

// Only a guarantee justifies taking a queue below its due, which it could then claim back.
bool QueueRules::has_surplus(const Allocation& container, const Demand& demand,
                             Grounds grounds) const {
  const QueueAccount& leaf = container.account->leaf();
  const Resources surplus = leaf.used - leaf.leaving - due_of(leaf);
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    if (demand.need[type] == 0 || container.size()[type] == 0) continue;
    if (surplus[type] >= (grounds == Grounds::queue_balance ? container.size()[type] : 1))
      return true;
  }
  return false;
}

// Otherwise the victim's queue could take the room back on the same grounds.
bool QueueRules::keeps_dues(const Allocation& container, const Demand& demand) const {
  for (const QueueAccount* queue = &container.account->leaf();
       !is_under(demand.bid().account, queue); queue = queue->parent_queue()) {
    if (is_below(cluster_, queue->used - queue->leaving - container.size(), due_of(*queue)))
      return false;
  }
  return true;
}

// A queue that is above its floor by less than the container may lose it, if it and its siblings of
// that kind are a whole container above theirs, or else if the same is true of its parent.
bool QueueRules::fractions_add_up(const Allocation& container, const Demand& demand) const {
  bool add_up = true;
  for (const QueueAccount* queue = &container.account->leaf();
       !is_under(demand.bid().account, queue); queue = queue->parent_queue()) {
    if (keeps_floor(cluster_, *queue, queue->used - queue->leaving, container.size())) {
      if (!add_up) return false;
      continue;
    }
    // Its other victims would be spared at their deadline, as it is then below its floor.
    if (!queue->leaving.is_zero()) return false;
    const auto& [shares, sums] = fractions_[queue->queue->parent->position];
    const double whole =
        partition_.measure.share(container.size(), floor_type(cluster_, *queue, queue->used));
    const auto smaller = std::ranges::lower_bound(shares, whole) - shares.begin();
    add_up = smaller > 0 && sums[static_cast<size_t>(smaller) - 1] + Measure::kTolerance >= whole;
  }
  return add_up;
}

// Above the ask's leaf, or else the root.
const QueueAccount& QueueRules::first_at_its_due(const Demand& demand) const {
  const QueueAccount* queue = demand.bid().account->leaf().parent_queue();
  while (queue->parent != nullptr && is_below(cluster_, queue->prospective(), due_of(*queue)))
    queue = queue->parent_queue();
  return *queue;
}

bool QueueRules::may_take(const Allocation& container, const Demand& demand,
                          const Warrant& warrant) const {
  if (is_borrower(container)) return true;
  const QueueAccount& leaf = demand.bid().account->leaf();
  if (is_under(container.account, warrant.for_parent != nullptr ? warrant.for_parent : &leaf) ||
      !has_surplus(container, demand, warrant.grounds)) {
    return false;
  }
  if (warrant.reach == Reach::within_share)
    return leaves_floors_intact(cluster_, container, demand);
  // No queue that gains ends a whole container past its due.
  if (!is_under(container.account, &first_at_its_due(demand))) return false;
  if (warrant.reach == Reach::past_share)
    return keeps_dues(container, demand) && leaves_floors_intact(cluster_, container, demand);
  return is_owed(branch_against(demand, container), demand) &&
         stands_above_floors(cluster_, container, demand) && fractions_add_up(container, demand);
}

// A claim takes the place of the node's reservation, which may have the better right.
bool QueueRules::may_claim(const Node& node, Reach reach) const {
  return reach == Reach::within_share ||
         std::ranges::none_of(node.reservations, [&](const Reservation* kept) {
           const QueueAccount& leaf = kept->demand->bid().account->leaf();
           return !kept->grounds && fits(kept->demand->need, due_of(leaf) - leaf.prospective());
         });
}

VictimSearch& QueueRules::search_at(Reach reach) {
  if (search_reach_ == reach) return *search_;
  if (allowances_.empty()) set_allowances();
  if (reach == Reach::below_floors) set_fractions();
  std::vector<Allocation*> candidates;
  for (const auto& queue : cluster_.queues) {
    if (allowances_[queue->position] <= 0 && !partition_.shared) continue;
    for (const auto& [seniority, application] : queue->applications) {
      for (Allocation* container : application->containers) {
        if (container->node->partition == &partition_ && is_available(*container, reach))
          candidates.push_back(container);
      }
    }
  }
  has_candidates_.assign(dues_.size(), false);
  for (const Allocation* container : candidates) {
    for (const Queue* queue = container->application->leaf;
         queue != nullptr && !has_candidates_[queue->position]; queue = queue->parent) {
      has_candidates_[queue->position] = true;
    }
  }
  search_reach_ = reach;
  search_.emplace(cluster_, std::move(candidates), round_.effort);
  const auto include = [&](Node* node) {
    if (node != nullptr && node->partition == &partition_) search_->include(*node);
  };
  for (const auto& [sequence, reservation] : cluster_.reservations) include(reservation->node);
  for (const Proposal& proposal : round_.proposals) include(proposal.node);
  return *search_;
}

bool QueueRules::search_for(Demand& demand, const Warrant& warrant) {
  const Reach reach = warrant.reach;
  VictimSearch& search = search_at(reach);
  // Many small leaves under a parent that has its due would each search the whole cluster in vain.
  if (reach != Reach::within_share && !partition_.shared &&
      !has_candidates_[first_at_its_due(demand).queue->position]) {
    return false;
  }
  return round_.propose(
      search, demand, warrant.grounds,
      {.is_available = [&](const Allocation& container) { return is_available(container, reach); },
       .may_take = [&](const Allocation& victim) { return may_take(victim, demand, warrant); },
       .may_claim = [&](const Node& node) { return may_claim(node, reach); }});
}

bool QueueRules::propose(Demand& demand, Reach reach) {
  const std::optional<Warrant> warrant = warrant_for(demand, reach);
  if (!warrant || !search_for(demand, *warrant)) return false;
  Proposal& proposal = round_.proposals.back();
  proposal.below_floors = reach == Reach::below_floors && breaks_a_floor(cluster_, proposal);
  const QueueAccount* owed = warrant->for_parent;
  for (const Allocation* victim : proposal.victims) {
    if (is_borrower(*victim)) continue;
    given_[victim->application->leaf->position] += victim->size();
    if (owed == nullptr && reach == Reach::below_floors) owed = &branch_against(demand, *victim);
  }
  if (proposal.grounds == Grounds::queue_balance) {
    proposal.ideal_shares = describe_ideal_shares(cluster_, proposal, dues_);
  } else if (owed != nullptr && owed != &demand.bid().account->leaf()) {
    proposal.ideal_shares = describe_parent(cluster_, *owed, proposal.grounds);
  }
  return true;
}

void QueueRules::ignore_pace() {
  paced_ = false;
  search_reach_.reset();
}

bool QueueRules::could_propose(Demand& demand, Reach reach) {
  const std::optional<Warrant> warrant = warrant_for(demand, reach);
  if (!warrant || !search_for(demand, *warrant)) return false;
  round_.retract_last();
  return true;
}

}  // namespace heddle::engine
