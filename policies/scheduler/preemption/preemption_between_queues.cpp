#include <deque>
#include <queue>

#include "policies/scheduler/placement/over_allocation.h"
#include "policies/scheduler/preemption/entitlements.h"
#include "policies/scheduler/preemption/preemption_rules.h"

namespace heddle::engine {
namespace {

struct StarvedLeaf {
  const QueueAccount* account = nullptr;
  std::vector<Demand*> demands;
  std::deque<Demand*> untried;
};

class BetweenQueues {
 public:
  BetweenQueues(Round& round, Partition& partition)
      : round_(round), cluster_(round.cluster), partition_(partition), rules_(round, partition) {}

  void plan() {
    std::vector<StarvedLeaf> starved;
    for (const auto& queue : cluster_.queues) {
      const QueueAccount& account = rules_.account_at(queue->position);
      if (!cluster_.spec(*queue).leaf || !rules_.is_starved(account)) continue;
      starved.push_back({.account = &account, .demands = live_demands(cluster_, account)});
    }
    if (is_busy_enough(cluster_, partition_)) {
      for (const Reach reach : kReaches) find_victims(starved, reach);
    }
    if (cluster_.plan->over_allocation.enabled()) mark_asks_beyond_preemption();
  }

 private:
  // The leaf that is furthest below its floor goes first, one container at a time.
  void find_victims(std::vector<StarvedLeaf>& starved, Reach reach) {
    using Turn = std::pair<double, size_t>;
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
    for (size_t leaf = 0; leaf < starved.size(); ++leaf) {
      starved[leaf].untried.assign(starved[leaf].demands.begin(), starved[leaf].demands.end());
      turns.emplace(fullness(starved[leaf]), leaf);
    }
    while (!turns.empty() && round_.effort > 0) {
      const size_t leaf = turns.top().second;
      turns.pop();
      if (propose_for(starved[leaf], reach)) turns.emplace(fullness(starved[leaf]), leaf);
    }
  }

  double fullness(const StarvedLeaf& leaf) const {
    const double floor = partition_.measure.share(floor_of(cluster_, *leaf.account));
    return partition_.measure.share(leaf.account->prospective()) / std::max(floor, 1e-9);
  }

  bool propose_for(StarvedLeaf& leaf, Reach reach) {
    for (; !leaf.untried.empty(); leaf.untried.pop_front()) {
      Demand& demand = *leaf.untried.front();
      if (!rules_.propose(demand, reach)) continue;
      if (leaf.account->queue->ordering != Ordering::fifo) {
        leaf.untried.push_back(&demand);
        leaf.untried.pop_front();
      }
      return true;
    }
    return false;
  }

  // Over-allocation holds an ask back while this round or a later one may yet serve it.
  void mark_asks_beyond_preemption() {
    rules_.ignore_pace();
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
    if (cluster_.plan->dialect == Dialect::capacity) return waits_only_for_the_pace(demand);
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
    return !rules_.account_at(0).leaving.is_zero() && round_.effort > 0 &&
           rules_.could_propose(demand, Reach::within_share);
  }

  Round& round_;
  const Cluster& cluster_;
  Partition& partition_;
  QueueRules rules_;
};

}  // namespace

void plan_between_queues(Round& round, Partition& partition) {
  BetweenQueues(round, partition).plan();
}

}  // namespace heddle::engine
