#include "policies/scheduler/preemption/round.h"

#include "policies/scheduler/asks/locality.h"
#include "policies/scheduler/reservations/reservation.h"

namespace heddle::engine {

Round::Round(const PreemptionInputs& inputs, Ledger& ledger, StarvationTimers& timers, Kind kind)
    : inputs_(inputs),
      timers_(timers),
      kind_(kind),
      effort_(500'000 + 4 * std::ssize(ledger)),
      trial_(ledger) {}

bool Round::has_claim_for(const PendingAsk& ask) const {
  const auto found = claims_.find(&ask);
  return found != claims_.end() && found->second > 0;
}

// Nothing is taken for a place where the ask's claims already give it all that it wants.
VictimSearch::Rules Round::within_confines(const PendingAsk& ask, VictimSearch::Rules rules) const {
  std::vector<const Node*> promised;
  for (const Reservation* kept : inputs_.reservations.of(ask)) {
    if (kept->is_claim()) promised.push_back(kept->node);
  }
  for (const Placement& placement : trial_.placements()) {
    if (placement.entry->ask == &ask) promised.push_back(placement.node);
  }
  rules.may_claim = [&ask, promised, may_claim = std::move(rules.may_claim)](const Node& node) {
    return may_claim(node) && stays_within_confines(ask, node.spec, promised);
  };
  return rules;
}

bool Round::propose(VictimSearch& search, const PendingAsk& ask, PreemptionCause cause,
                    const VictimSearch::Rules& rules) {
  const auto [entry, is_new] = claims_.try_emplace(&ask);
  if (is_new)
    entry->second = std::ranges::count_if(inputs_.reservations.of(ask), &Reservation::is_claim);
  // An ask that holds out for a nearer node has free room already.
  if (entry->second == ask.count || holds_out_until(ask, PoolKind::borrowed)) return false;
  if (!search.place(ask, is_confined(ask) ? within_confines(ask, rules) : rules)) return false;
  justifications_.push_back({cause});
  ++entry->second;
  return true;
}

void Round::retract_last() {
  --claims_[trial_.placements().back().entry->ask];
  justifications_.pop_back();
  trial_.undo_last();
}

bool Round::has_starved(const Account& account, StarvationTimers::Share share, bool starves,
                        std::optional<Duration> timeout) {
  const Time now = inputs_.now;
  if (kind_ == Kind::real) timers_.update(account, share, starves, timeout, now);
  return starves && timeout && now - timers_.since(account, share).value_or(now) >= *timeout;
}

bool is_busy_enough(const Accounts& accounts, const Partition& partition) {
  const QueueAccount& root = *accounts.root(partition.guaranteed());
  if (root.plan().dialect == Dialect::capacity) return true;
  Resources used = root.used;
  if (const QueueAccount* borrowers = accounts.root(partition.pool(PoolKind::borrowed)))
    used += borrowers->used;
  return partition.measure.dominant_share(used) >
         root.plan().preemption.cluster_utilization_threshold.to_double();
}

}  // namespace heddle::engine
