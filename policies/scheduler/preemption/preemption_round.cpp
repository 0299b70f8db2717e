#include "policies/scheduler/preemption/preemption_round.h"

#include "policies/scheduler/asks/parked_asks.h"
#include "policies/scheduler/placement/locality.h"

namespace heddle::engine {
namespace {

// Nothing is taken for a place where the ask's claims already give it all that it wants.
VictimSearch::Rules within_confines(const Round& round, const Demand& demand,
                                    VictimSearch::Rules rules) {
  std::vector<const Node*> promised;
  for (const Reservation* kept : demand.reservations) {
    if (kept->grounds) promised.push_back(kept->node);
  }
  for (const Proposal& proposal : round.proposals) {
    if (proposal.demand == &demand) promised.push_back(proposal.node);
  }
  rules.may_claim = [&demand, promised, may_claim = std::move(rules.may_claim)](const Node& node) {
    return may_claim(node) && stays_within_confines(demand.ask, node.spec, promised);
  };
  return rules;
}

}  // namespace

bool Round::propose(VictimSearch& search, Demand& demand, Grounds grounds,
                    const VictimSearch::Rules& rules) {
  const auto [entry, is_new] = claims.try_emplace(&demand);
  if (is_new) {
    entry->second = std::ranges::count_if(
        demand.reservations, [](const Reservation* kept) { return kept->grounds.has_value(); });
  }
  // An ask that holds out for a nearer node has free room already.
  if (entry->second == demand.ask.count || holds_out_until(demand, LaneKind::borrowed)) {
    return false;
  }
  std::optional<Proposal> proposal = search.propose(
      demand, grounds, is_confined(demand.ask) ? within_confines(*this, demand, rules) : rules);
  if (!proposal) return false;
  proposals.push_back(std::move(*proposal));
  ++entry->second;
  return true;
}

void Round::retract_last() {
  retract(proposals.back());
  --claims[proposals.back().demand];
  proposals.pop_back();
}

bool Round::has_starved(bool starves, std::optional<Time>& since, std::optional<Duration> timeout) {
  if (is_trial) return starves && timeout && cluster.now - since.value_or(cluster.now) >= *timeout;
  if (!starves || !timeout) {
    since.reset();
    return false;
  }
  if (!since) since = cluster.now;
  if (cluster.now - *since >= *timeout) return true;
  std::optional<Time>& due = cluster.preemption.starvation_due;
  due = std::min(due.value_or(Time::max()), *since + std::min(*timeout, Time::max() - *since));
  return false;
}

bool is_busy_enough(const Cluster& cluster, const Partition& partition) {
  if (cluster.plan->dialect == Dialect::capacity) return true;
  Resources used = partition.lane(LaneKind::guaranteed).root->used;
  if (const QueueAccount* root = partition.lane(LaneKind::borrowed).root) used += root->used;
  return partition.measure.dominant_share(used) >
         cluster.plan->preemption.cluster_utilization_threshold.to_double();
}

bool is_full_enough(const Cluster& cluster, const QueueAccount& leaf) {
  return leaf.lane->partition->measure.share(leaf.used) >=
         leaf.minimum_share * cluster.plan->preemption.within_minimum_threshold.to_double();
}

}  // namespace heddle::engine
