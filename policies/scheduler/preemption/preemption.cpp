#include "policies/scheduler/preemption/preemption.h"

#include "policies/scheduler/placement/placement.h"
#include "policies/scheduler/placement/reservations.h"
#include "policies/scheduler/preemption/preemption_record.h"
#include "policies/scheduler/preemption/preemption_round.h"

namespace heddle::engine {
namespace {

using Fate = Allocation::Fate;

void spare(Cluster& cluster, Allocation& victim, const Beneficiary& former) {
  report_spared(cluster, victim, former);
  cluster.victim_deadlines.erase({victim.deadline, victim.id});
  count_as_leaving(victim, -1);
  victim.fate = Fate::running;
  victim.victim_of = nullptr;
  cluster.relieved_queues.add(victim.account->leaf());
  ++cluster.changes;
}

// The later claims on its node of which no victim is due yet.
void count_later_claims(const Cluster& cluster, const Reservation& claim, int64_t sign) {
  const auto is_due = [&](const Allocation* victim) { return victim->deadline <= cluster.now; };
  for (const Reservation* other : claim.node->reservations) {
    if (other->sequence <= claim.sequence || std::ranges::any_of(other->victims, is_due)) continue;
    count_as_claimed(*other->demand, *other->node, sign);
    for (const Allocation* victim : other->victims) count_as_leaving(*victim, sign);
  }
}

// These three judge a container that is counted as leaving.
bool is_needed(const Cluster& cluster, const Allocation& victim, const Reservation& claim) {
  count_as_leaving(victim, -1);
  const bool needed = Lack::of(cluster, claim).is_eased_by(victim);
  count_as_leaving(victim, 1);
  return needed;
}

// To wait for what later victims leave over would keep the room of the claim's other victims idle.
bool is_needed_now(const Cluster& cluster, const Allocation& victim, const Reservation& claim) {
  if (is_needed(cluster, victim, claim)) return true;
  count_later_claims(cluster, claim, -1);
  const bool needed = is_needed(cluster, victim, claim);
  count_later_claims(cluster, claim, 1);
  return needed;
}

bool is_lawful(const Cluster& cluster, const Allocation& victim, const Reservation& claim) {
  const Queue& leaf = *victim.application->leaf;
  if (!cluster.spec(leaf).preemption.preemptable) return false;
  // Either application may have been moved, or given another priority, since the notice.
  const Application& beneficiary = *claim.demand->application;
  if (claim.grounds == Grounds::priority &&
      victim.application->spec.priority >= beneficiary.spec.priority) {
    return false;
  }
  if (is_within_queue(*claim.grounds)) return &leaf == beneficiary.leaf;
  if (&leaf == beneficiary.leaf && victim.account->lane->kind != LaneKind::borrowed) return false;
  count_as_leaving(victim, -1);
  const bool intact =
      leaves_floors_intact(cluster, victim, *claim.demand, &claim) ||
      (claim.below_floors && stands_above_floors(cluster, victim, *claim.demand, &claim));
  count_as_leaving(victim, 1);
  return intact;
}

// Much may have changed during the grace period. True if the claim stands as it was.
bool judge_afresh(Cluster& cluster, Reservation& claim) {
  const Beneficiary beneficiary{claim.demand->application->spec.id, *claim.grounds};
  const std::vector<Allocation*> victims = claim.victims;
  for (auto next = victims.rbegin(); next != victims.rend(); ++next) {
    Allocation& victim = **next;
    if (victim.fate != Fate::warned) continue;
    if (is_needed_now(cluster, victim, claim) && is_lawful(cluster, victim, claim)) continue;
    std::erase(claim.victims, &victim);
    // It was taken for room under a limit, and a claim on its own node may count on its room there.
    if (victim.node != claim.node) {
      pass_on_victims(cluster, {&victim}, *victim.node, beneficiary);
    } else {
      spare(cluster, victim, beneficiary);
    }
  }
  cluster.grown_nodes.add(*claim.node);
  if (!cluster.recovering && !Lack::of(cluster, claim).any()) {
    return claim.victims.size() == victims.size();
  }
  cancel(cluster, claim);
  return false;
}

std::vector<Allocation*> victims_due(const Cluster& cluster) {
  std::vector<Allocation*> victims;
  for (const auto& [deadline, id] : cluster.victim_deadlines) {
    if (deadline > cluster.now) break;
    victims.push_back(cluster.containers.at(id).get());
  }
  return victims;
}

// Claims may count on each other's victims, so none is taken until all of them stand.
bool take_victims_due(Cluster& cluster) {
  const std::vector<Allocation*> victims = victims_due(cluster);
  for (bool all_stand = false; !std::exchange(all_stand, true);) {
    for (const Allocation* victim : victims) {
      if (victim->fate == Fate::warned) all_stand &= judge_afresh(cluster, *victim->victim_of);
    }
  }
  for (Allocation* victim : victims) {
    if (victim->fate != Fate::warned) continue;
    cluster.victim_deadlines.erase({victim->deadline, victim->id});
    victim->fate = Fate::taken;
    const Reservation& claim = *victim->victim_of;
    report(cluster, Preemption::Step::taken, *victim, *claim.demand, *claim.grounds,
           claim.ideal_shares);
  }
  return !victims.empty();
}

void cancel_hopeless_claims(Cluster& cluster) {
  std::vector<Reservation*> claims;
  for (const auto& [sequence, reservation] : cluster.reservations) {
    if (reservation->grounds) claims.push_back(reservation.get());
  }
  for (auto claim = claims.rbegin(); claim != claims.rend(); ++claim) {
    if (Lack::of(cluster, **claim).any()) cancel(cluster, **claim);
  }
}

void put_in_force(Cluster& cluster, const Proposal& proposal) {
  count_as_claimed(*proposal.demand, *proposal.node, -1);
  Reservation& claim = claim_node(cluster, *proposal.demand, *proposal.node, proposal.grounds);
  claim.victims = proposal.victims;
  claim.ideal_shares = proposal.ideal_shares;
  claim.below_floors = proposal.below_floors;
  claim.named_victims = !claim.victims.empty();
  for (Allocation* victim : claim.victims) {
    victim->victim_of = &claim;
    victim->deadline = cluster.now + cluster.plan->preemption.grace;
    cluster.victim_deadlines.emplace(victim->deadline, victim->id);
    report(cluster, Preemption::Step::warned, *victim, *proposal.demand, proposal.grounds,
           proposal.ideal_shares);
  }
}

// An ask that a limit holds back may have free room elsewhere, to take once the limit allows.
void offer_free_nodes(Cluster& cluster, const std::vector<Proposal>& proposals) {
  absl::flat_hash_set<const Demand*> offered;
  for (const Proposal& proposal : proposals) {
    const Demand& demand = *proposal.demand;
    if (!offered.insert(&demand).second) continue;
    for (Node* node : nodes_with_room(cluster, demand.bid(), demand.reservations.size())) {
      cluster.grown_nodes.add(*node);
    }
  }
}

void only_observe(Cluster& cluster, const Proposal& proposal) {
  retract(proposal);
  for (Allocation* victim : proposal.victims) {
    victim->deadline = cluster.now + cluster.plan->preemption.grace;
    if (victim->observed) continue;
    victim->observed = true;
    report(cluster, Preemption::Step::observed, *victim, *proposal.demand, proposal.grounds,
           proposal.ideal_shares);
  }
}

bool is_anything_pending(const Cluster& cluster) {
  return std::ranges::any_of(cluster.partitions, [](const auto& partition) {
    const QueueAccount* root = partition->lane(LaneKind::guaranteed).root;
    return root != nullptr && root->pending_containers > 0;
  });
}

absl::flat_hash_set<const Queue*> queues_giving_room(const Round& round) {
  absl::flat_hash_set<const Queue*> queues;
  const auto add = [&](const std::vector<Allocation*>& victims, std::optional<Grounds> grounds) {
    if (!grounds || is_within_queue(*grounds)) return;
    for (const Allocation* victim : victims) queues.insert(victim->application->leaf);
  };
  for (const auto& [sequence, claim] : round.cluster.reservations)
    add(claim->victims, claim->grounds);
  for (const Proposal& proposal : round.proposals) add(proposal.victims, proposal.grounds);
  return queues;
}

void run_round(Cluster& cluster) {
  PreemptionClock& clock = cluster.preemption;
  clock = {.last_round = cluster.now, .saw_demand = is_anything_pending(cluster)};
  cancel_hopeless_claims(cluster);
  Round round{.cluster = cluster, .effort = round_effort(cluster)};
  for (const auto& partition : cluster.partitions) {
    if (partition->node_count == 0) continue;
    plan_between_queues(round, *partition);
    // A queue that is giving room back settles that before it reorders what it keeps.
    const absl::flat_hash_set<const Queue*> giving = queues_giving_room(round);
    for (const auto& queue : cluster.queues) {
      if (queue->applications.empty() || giving.contains(queue.get())) continue;
      plan_within_queue(round, *queue->accounts.find(partition->lane(LaneKind::guaranteed)));
    }
  }
  for (const Proposal& proposal : round.proposals) {
    (cluster.plan->preemption.observe_only ? only_observe : put_in_force)(cluster, proposal);
  }
  offer_free_nodes(cluster, round.proposals);
  clock.changes_seen = cluster.changes;
}

}  // namespace

bool preempt(Cluster& cluster) {
  const bool acted = take_victims_due(cluster);
  const std::optional<Time> due = preemption_round_due(cluster);
  if (!due || *due > cluster.now) return acted;
  run_round(cluster);
  return true;
}

std::optional<Time> preemption_round_due(const Cluster& cluster) {
  const PreemptionTerms& terms = cluster.plan->preemption;
  const PreemptionClock& clock = cluster.preemption;
  if (!terms.enabled || cluster.recovering) return std::nullopt;
  // One round follows the last demand, to end the starvation that it had begun to time.
  if (!clock.saw_demand && !is_anything_pending(cluster)) return std::nullopt;
  const Time earliest = clock.last_round ? *clock.last_round + terms.interval : cluster.now;
  if (cluster.changes != clock.changes_seen) return earliest;
  if (!clock.starvation_due) return std::nullopt;
  return std::max(earliest, *clock.starvation_due);
}

void pass_on_victims(Cluster& cluster, const std::vector<Allocation*>& victims, Node& node,
                     const Beneficiary& former) {
  for (auto next = victims.rbegin(); next != victims.rend(); ++next) {
    Allocation& victim = **next;
    const auto heir = std::ranges::find_if(node.reservations, [&](const Reservation* claim) {
      // Within a queue, the grounds against a victim are one application's own.
      if (!claim->grounds || (is_within_queue(*claim->grounds) &&
                              claim->demand->application->spec.id != former.application)) {
        return false;
      }
      return is_needed_now(cluster, victim, *claim) && is_lawful(cluster, victim, *claim);
    });
    if (heir != node.reservations.end()) {
      victim.victim_of = *heir;
      (*heir)->victims.push_back(&victim);
    } else if (victim.fate == Fate::warned) {
      spare(cluster, victim, former);
    } else {
      victim.victim_of = nullptr;
    }
  }
}

void forget_victim(Cluster& cluster, Allocation& container) {
  Reservation* claim = container.victim_of;
  if (claim == nullptr) return;
  cluster.victim_deadlines.erase({container.deadline, container.id});
  std::erase(claim->victims, &container);
  cluster.grown_nodes.add(*claim->node);
}

}  // namespace heddle::engine
