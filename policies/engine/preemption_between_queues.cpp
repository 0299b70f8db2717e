#include <deque>
#include <queue>

#include "policies/engine/entitlements.h"
#include "policies/engine/over_allocation.h"
#include "policies/engine/preemption_record.h"
#include "policies/engine/preemption_round.h"

namespace heddle::engine {
namespace {

struct StarvedLeaf {
  QueueAccount* account = nullptr;
  // It may preempt up to `first` on the first grounds, and up to `last` on the last.
  Resources first;
  Resources last;
  Grounds first_grounds = Grounds::queue_guarantee;
  Grounds last_grounds = Grounds::queue_balance;
  std::deque<Demand*> demands;
};

class BetweenQueues {
 public:
  BetweenQueues(Round& round, Partition& partition)
      : round_(round),
        cluster_(round.cluster),
        terms_(cluster_.plan->preemption),
        partition_(partition),
        dues_(compute_dues(cluster_, partition)),
        allowances_(dues_.size()),
        given_(dues_.size()) {}

  void plan() {
    find_victims();
    if (cluster_.plan->over_allocation.enabled()) mark_asks_beyond_preemption();
  }

 private:
  void find_victims() {
    std::vector<StarvedLeaf> starved;
    for (const auto& queue : cluster_.queues) {
      if (!cluster_.spec(*queue).leaf) continue;
      if (auto leaf = as_starved(account_at(queue->position))) starved.push_back(std::move(*leaf));
    }
    if (starved.empty() || !is_busy_enough(cluster_, partition_)) return;
    set_allowances();
    VictimSearch search(cluster_, candidates(), round_.effort);
    for (const auto& [sequence, reservation] : cluster_.reservations) {
      Node* node = reservation->node;
      if (node != nullptr && node->partition == &partition_) search.include(*node);
    }
    // The leaf that is furthest below its floor goes first, one container at a time.
    using Turn = std::pair<double, size_t>;
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
    for (size_t leaf = 0; leaf < starved.size(); ++leaf)
      turns.emplace(fullness(starved[leaf]), leaf);
    while (!turns.empty() && round_.effort > 0) {
      const size_t leaf = turns.top().second;
      turns.pop();
      if (propose_for(search, starved[leaf])) turns.emplace(fullness(starved[leaf]), leaf);
    }
  }

  // Over-allocation holds an ask back while this round or a later one may yet serve it.
  void mark_asks_beyond_preemption() {
    paced_ = false;
    for (const auto& queue : cluster_.queues) {
      for (const auto& [seniority, application] : queue->applications) {
        for (const auto& [id, demand] : application->demands) {
          if (demand->partition != &partition_) continue;
          demand->beyond_preemption = demand->ready && may_be_opportunistic(cluster_, *demand) &&
                                      fits_enforced_share(cluster_, *demand) &&
                                      !has_prospects(*demand);
        }
      }
    }
  }

  bool has_prospects(Demand& demand) {
    const auto claims = round_.claims.find(&demand);
    if (claims != round_.claims.end() && claims->second > 0) return true;
    if (!is_fair()) return waits_only_for_the_pace(demand);
    const QueueAccount& leaf = demand.bid().account->leaf();
    const QueuePreemptionTerms& own = cluster_.spec(*leaf.queue).preemption;
    const auto is_running = [&](std::optional<Time> since, std::optional<Duration> timeout) {
      return since && timeout && cluster_.now - *since < *timeout;
    };
    return is_busy_enough(cluster_, partition_) &&
           (awaits_fair_share(cluster_, leaf) ||
            is_running(leaf.below_minimum_since, own.minimum_share_timeout) ||
            is_running(leaf.below_fair_share_since, own.fair_share_timeout));
  }

  // The pace binds only while victims are under notice, and their end brings another round.
  bool waits_only_for_the_pace(Demand& demand) {
    if (account_at(0).leaving.is_zero() || round_.effort <= 0) return false;
    if (!unpaced_search_) unpaced_search_.emplace(cluster_, candidates(), round_.effort);
    const Grounds grounds = Grounds::queue_guarantee;
    const auto trial = unpaced_search_->propose(demand, grounds, rules_for(demand, grounds));
    if (trial) retract(*trial);
    return trial.has_value();
  }

  QueueAccount& account_at(size_t position) const {
    return *cluster_.queues[position]->accounts.find(partition_.lane(LaneKind::guaranteed));
  }
  bool is_fair() const { return cluster_.plan->dialect == Dialect::fair; }

  double fullness(const StarvedLeaf& leaf) const {
    const double floor = partition_.measure.share(floor_of(cluster_, *leaf.account));
    return partition_.measure.share(leaf.account->prospective()) / std::max(floor, 1e-9);
  }

  // The FairScheduler's queues may preempt only once they have starved for their timeouts.
  void apply_timeouts(StarvedLeaf& leaf) {
    QueueAccount& account = *leaf.account;
    const QueuePreemptionTerms& own = cluster_.spec(*account.queue).preemption;
    const auto is_below = [&](const Resources& target) {
      return account.pending_containers > 0 && account.used[kMemory] < target[kMemory] &&
             fits(account.used, target);
    };
    leaf.first_grounds = Grounds::minimum_share;
    leaf.last_grounds = Grounds::fair_share;
    // A minimum share binds only the types that it names and that the policy divides.
    for (size_t type = 0; type < kMaxResourceTypes; ++type) {
      const int64_t due = leaf.last[type];
      const bool binds = type == kMemory || (due != kUnlimited && leaf.first[type] > 0);
      leaf.first[type] = binds ? std::min(leaf.first[type], due) : due;
    }
    if (!round_.has_starved(is_below(leaf.first), account.below_minimum_since,
                            own.minimum_share_timeout)) {
      leaf.first = {};
    }
    if (!round_.has_starved(is_below(scaled(leaf.last, own.fair_share_threshold)),
                            account.below_fair_share_since, own.fair_share_timeout)) {
      leaf.last = leaf.first;
    }
  }

  std::optional<StarvedLeaf> as_starved(QueueAccount& account) {
    StarvedLeaf leaf{
        .account = &account, .first = account.minimum, .last = dues_[account.queue->position]};
    if (is_fair()) apply_timeouts(leaf);
    if (account.pending_containers == 0 || account.prospective()[kMemory] >= leaf.last[kMemory]) {
      return std::nullopt;
    }
    const std::vector<Demand*> demands = live_demands(cluster_, account);
    leaf.demands.assign(demands.begin(), demands.end());
    return leaf;
  }

  // The share of the partition that each leaf may have under notice at once.
  void set_allowances() {
    double total = 0;
    for (size_t position = 0; position < dues_.size(); ++position) {
      const QueueSpec& spec = cluster_.tree[position];
      if (!spec.leaf || !spec.preemption.preemptable) continue;
      const QueueAccount& leaf = account_at(position);
      const Resources ignored = leaf.minimum + scaled(leaf.minimum, terms_.ignored_over_capacity);
      if (!is_fair() && fits(cluster_.need(leaf.used), ignored)) continue;
      allowances_[position] = partition_.measure.dominant_share(leaf.used - dues_[position]);
      given_[position] = leaf.leaving;
      total += allowances_[position];
    }
    if (is_fair() || total <= 0) return;
    const double pace = std::min(1.0, terms_.most_per_round.to_double() / total) *
                        terms_.termination_factor.to_double();
    for (double& allowance : allowances_) allowance *= pace;
  }

  bool is_available(const Allocation& container) const {
    const Queue& leaf = *container.application->leaf;
    if (container.account->lane->kind == LaneKind::borrowed) {
      return cluster_.spec(leaf).preemption.preemptable;
    }
    const double given = paced_ ? partition_.measure.dominant_share(given_[leaf.position]) : 0;
    return given + Measure::kTolerance < allowances_[leaf.position];
  }

  std::vector<Allocation*> candidates() const {
    std::vector<Allocation*> containers;
    for (const auto& queue : cluster_.queues) {
      if (allowances_[queue->position] <= 0 && !partition_.shared) continue;
      for (const auto& [seniority, application] : queue->applications) {
        for (Allocation* container : application->containers) {
          if (container->node->partition == &partition_ && is_available(*container)) {
            containers.push_back(container);
          }
        }
      }
    }
    return containers;
  }

  // Only a guarantee justifies taking a queue below its due, which it could then claim back.
  bool may_take(const Allocation& container, const Demand& demand, Grounds grounds) const {
    if (container.account->lane->kind == LaneKind::borrowed) return true;
    const QueueAccount& leaf = container.account->leaf();
    if (&leaf == &demand.bid().account->leaf()) return false;
    const Resources surplus = leaf.used - leaf.leaving - dues_[leaf.queue->position];
    bool has_surplus = false;
    for (size_t type = 0; type < kMaxResourceTypes; ++type) {
      if (demand.need[type] == 0 || container.size()[type] == 0) continue;
      has_surplus |=
          surplus[type] >= (grounds == Grounds::queue_balance ? container.size()[type] : 1);
    }
    return has_surplus && leaves_floors_intact(cluster_, container, demand);
  }

  VictimSearch::Rules rules_for(const Demand& demand, Grounds grounds) const {
    return {.is_available = [this](const Allocation& container) { return is_available(container); },
            .may_take = [this, &demand, grounds](
                            const Allocation& victim) { return may_take(victim, demand, grounds); },
            .may_claim = [](const Node&) { return true; }};
  }

  bool propose_for(VictimSearch& search, StarvedLeaf& leaf) {
    for (; !leaf.demands.empty(); leaf.demands.pop_front()) {
      Demand& demand = *leaf.demands.front();
      const Resources held = leaf.account->prospective();
      if (!fits(demand.need, leaf.last - held)) continue;
      const Grounds grounds =
          fits(demand.need, leaf.first - held) ? leaf.first_grounds : leaf.last_grounds;
      if (!round_.propose(search, demand, grounds, rules_for(demand, grounds))) continue;
      Proposal& proposal = round_.proposals.back();
      if (grounds == Grounds::queue_balance) {
        proposal.ideal_shares = describe_ideal_shares(cluster_, proposal, dues_);
      }
      for (const Allocation* victim : proposal.victims) {
        if (victim->account->lane->kind == LaneKind::borrowed) continue;
        given_[victim->application->leaf->position] += victim->size();
      }
      if (leaf.account->queue->ordering != Ordering::fifo) {
        leaf.demands.push_back(&demand);
        leaf.demands.pop_front();
      }
      return true;
    }
    return false;
  }

  Round& round_;
  const Cluster& cluster_;
  const PreemptionTerms& terms_;
  Partition& partition_;
  bool paced_ = true;
  std::optional<VictimSearch> unpaced_search_;
  // By position.
  std::vector<Resources> dues_;
  std::vector<double> allowances_;
  std::vector<Resources> given_;
};

}  // namespace

void plan_between_queues(Round& round, Partition& partition) {
  BetweenQueues(round, partition).plan();
}

}  // namespace heddle::engine
