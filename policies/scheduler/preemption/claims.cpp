#include "policies/scheduler/preemption/claims.h"

#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/preemption/notices.h"
#include "policies/scheduler/preemption/shortage.h"
#include "policies/scheduler/preemption_cause.h"
#include "policies/scheduler/queues/queue.h"
#include "policies/scheduler/reservations/reservation.h"

namespace heddle::engine {

void Claims::open(const Placement& placement, const Justification& justification) {
  const PendingAsk& ask = *placement.entry->ask;
  const Node& node = *placement.node;
  const Reservations::List& here = reservations_.on(node);
  if (!here.empty() && !here.front()->is_claim()) cancel(*here.front());
  if (ask.reserved == ask.count) cancel(reservations_.least_valuable(ask));
  nodes_.revisit(node);
  const Reservation& claim = reservations_.open({.ask = &ask,
                                                 .node = &node,
                                                 .cause = justification.cause,
                                                 .victims = placement.victims,
                                                 .note = justification.note,
                                                 .named_victims = !placement.victims.empty(),
                                                 .below_floors = justification.below_floors});
  const Time deadline = now_ + ask.plan().preemption.grace;
  for (const Allocation* victim : claim.victims) {
    ledger_.set_leaving(*victim, true);
    victims_[victim->id] = {&claim, deadline};
    deadlines_.emplace(deadline, victim->id);
    notices_.push_back(
        notice_of(Preemption::Step::warned, *victim, deadline, ask, *claim.cause, claim.note));
  }
}

void Claims::observe(const Placement& placement, const Justification& justification) {
  const PendingAsk& ask = *placement.entry->ask;
  for (const Allocation* victim : placement.victims) {
    if (std::exchange(observed_.edit(victim->key), true)) continue;
    notices_.push_back(notice_of(Preemption::Step::observed, *victim,
                                 now_ + ask.plan().preemption.grace, ask, justification.cause,
                                 justification.note));
  }
}

bool Claims::is_needed(const Allocation& victim, const Reservation& claim) {
  Trial trial(ledger_);
  trial.spare(victim);
  if (Shortage::of(claim, reservations_, trial).is_eased_by(victim)) return true;
  // To wait for what later victims leave over would keep the room of the claim's other victims
  // idle. So it is also judged without the later claims on its node of which no victim is due yet.
  const auto is_due = [&](const Allocation* other) { return deadline_of(*other) <= now_; };
  for (const Reservation* later : reservations_.on(*claim.node)) {
    if (later->sequence <= claim.sequence || std::ranges::any_of(later->victims, is_due)) continue;
    trial.drop_claim(later->ask->entry(), *later->node);
    for (const Allocation* other : later->victims) trial.spare(*other);
  }
  return Shortage::of(claim, reservations_, trial).is_eased_by(victim);
}

bool Claims::is_lawful(const Allocation& victim, const Reservation& claim) {
  const Queue& leaf = *victim.owner->leaf;
  if (!leaf.spec().preemption.preemptable) return false;
  // Either application may have been moved, or given another priority, since the notice.
  const Application& beneficiary = *claim.ask->application;
  if (claim.cause == PreemptionCause::priority &&
      victim.owner->spec.priority >= beneficiary.spec.priority)
    return false;
  if (is_within_queue(*claim.cause)) return &leaf == beneficiary.leaf;
  if (&leaf == beneficiary.leaf && victim.account->pool->kind != PoolKind::borrowed) return false;
  Trial trial(ledger_);
  trial.spare(victim);
  return floors_allow(victim, claim, reservations_);
}

bool Claims::is_hopeless(const Reservation& claim) {
  return Shortage::of(claim, reservations_, Trial(ledger_)).any();
}

void Claims::cancel_hopeless() {
  Reservations::List claims;
  for (const auto& [sequence, reservation] : reservations_.all()) {
    if (reservation->is_claim()) claims.push_back(reservation);
  }
  for (auto claim = claims.rbegin(); claim != claims.rend(); ++claim) {
    if (is_hopeless(**claim)) cancel(**claim);
  }
}

// Much may have changed during the grace period. True if the claim stands as it was.
bool Claims::judge_afresh(const Reservation& claim) {
  const std::vector<const Allocation*> victims = claim.victims;
  for (auto next = victims.rbegin(); next != victims.rend(); ++next) {
    const Allocation& victim = **next;
    if (!is_warned(victim) || (is_needed(victim, claim) && is_lawful(victim, claim))) continue;
    reservations_.remove_victim(claim, victim);
    // It was taken for room under a limit, and a claim on its own node may count on its room there.
    if (victim.on_node != claim.node) {
      pass_on(victim, *victim.on_node, beneficiary_of(claim));
    } else {
      spare(victim, beneficiary_of(claim));
    }
  }
  nodes_.revisit(*claim.node);
  if (!nodes_.recovering() && !is_hopeless(claim)) return claim.victims.size() == victims.size();
  cancel(claim);
  return false;
}

// Claims may count on each other's victims, so none is taken until all of them stand.
bool Claims::judge_victims_due() {
  std::vector<const Allocation*> due;
  for (const auto& [deadline, id] : deadlines_) {
    if (deadline > now_) break;
    due.push_back(ledger_.find(id));
  }
  for (bool all_stand = false; !std::exchange(all_stand, true);) {
    for (const Allocation* container : due) {
      if (is_warned(*container)) all_stand &= judge_afresh(*victims_.at(container->id).claim);
    }
  }
  for (const Allocation* container : due) {
    if (!is_warned(*container)) continue;
    Victim& victim = victims_.at(container->id);
    deadlines_.erase({victim.deadline, container->id});
    victim.taken = true;
    const Reservation& claim = *victim.claim;
    notices_.push_back(notice_of(Preemption::Step::taken, *container, victim.deadline, *claim.ask,
                                 *claim.cause, claim.note));
  }
  return !due.empty();
}

void Claims::pass_on(const Allocation& victim, const Node& node, const Beneficiary& former) {
  for (const Reservation* heir : reservations_.on(node)) {
    if (!heir->is_claim()) continue;
    // Within a queue, the case against a victim is one application's own.
    if (is_within_queue(*heir->cause) && heir->ask->application->spec.id != former.application)
      continue;
    if (!is_needed(victim, *heir) || !is_lawful(victim, *heir)) continue;
    victims_.at(victim.id).claim = heir;
    return reservations_.add_victim(*heir, victim);
  }
  if (is_warned(victim)) return spare(victim, former);
  victims_.at(victim.id).claim = nullptr;
}

void Claims::spare(const Allocation& victim, const Beneficiary& former) {
  const Time deadline = deadline_of(victim);
  // A warning that has not gone out yet is simply withdrawn.
  const auto is_its_warning = [&](const Preemption& notice) {
    return notice.victim == victim.id && notice.step == Preemption::Step::warned;
  };
  if (std::erase_if(notices_, is_its_warning) == 0) {
    notices_.push_back(notice_of_sparing(victim, deadline, former.application, former.cause));
  }
  deadlines_.erase({deadline, victim.id});
  victims_.erase(victim.id);
  ledger_.set_leaving(victim, false);
  accounts_.revisit(victim.account->leaf());
  ++changes_;
}

void Claims::forget(const Allocation& container) {
  const Victim victim = victims_.extract(container.id).mapped();
  deadlines_.erase({victim.deadline, container.id});
  if (victim.claim == nullptr) return;
  reservations_.remove_victim(*victim.claim, container);
  nodes_.revisit(*victim.claim->node);
}

void Claims::audit(Findings& findings) const {
  findings.about("Preemption");
  int64_t claimed = 0;
  int64_t warned = 0;
  for (const auto& [id, victim] : victims_) {
    const Allocation* container = ledger_.find(id);
    findings.require(container != nullptr && container->leaving,
                     "has a victim that is not leaving");
    findings.require(victim.claim != nullptr
                         ? std::ranges::count(victim.claim->victims, container) == 1
                         : victim.taken,
                     "has a victim that no claim lists");
    claimed += victim.claim != nullptr ? 1 : 0;
    warned += victim.taken ? 0 : 1;
  }
  int64_t listed = 0;
  for (const auto& [sequence, reservation] : reservations_.all())
    listed += std::ssize(reservation->victims);
  findings.compare("victims of claims", listed, claimed);
  findings.compare("deadlines", std::ssize(deadlines_), warned);
}

void Claims::save(SchedulerSnapshot& snapshot) const {
  for (const auto& [id, victim] : victims_)
    snapshot.victims.push_back({id, victim.deadline, victim.taken});
}

void Claims::restore(const SchedulerSnapshot& snapshot) {
  for (const auto& [id, deadline, taken] : snapshot.victims) {
    ledger_.set_leaving(*ledger_.find(id), true);
    victims_[id] = {nullptr, deadline, taken};
    if (!taken) deadlines_.emplace(deadline, id);
  }
  for (const auto& [sequence, claim] : reservations_.all()) {
    for (const Allocation* victim : claim->victims) victims_.at(victim->id).claim = claim;
  }
}

}  // namespace heddle::engine
