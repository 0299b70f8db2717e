#include "policies/scheduler/preemption/preemptor.h"

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/placement/trial.h"
#include "policies/scheduler/preemption/between_queues.h"
#include "policies/scheduler/preemption/entitlements.h"
#include "policies/scheduler/preemption/within_queue.h"
#include "policies/scheduler/preemption_cause.h"
#include "policies/scheduler/queues/queue.h"

namespace heddle::engine {
namespace {

absl::flat_hash_set<const Queue*> queues_giving_room(const Round& round) {
  absl::flat_hash_set<const Queue*> queues;
  const auto add = [&](const std::vector<const Allocation*>& victims,
                       std::optional<PreemptionCause> cause) {
    if (!cause || is_within_queue(*cause)) return;
    for (const Allocation* victim : victims) queues.insert(victim->owner->leaf);
  };
  for (const auto& [sequence, claim] : round.inputs().reservations.all())
    add(claim->victims, claim->cause);
  auto justification = round.justifications().begin();
  for (const Placement& placement : round.trial().placements())
    add(placement.victims, justification++->cause);
  return queues;
}

}  // namespace

bool Preemptor::run() {
  const bool acted = claims_.take_victims_due();
  const std::optional<Time> due = round_due();
  if (!due || *due > inputs_.now) return acted;
  run_round();
  return true;
}

bool Preemptor::may_serve(const PendingAsk& ask) const {
  return !beyond_preemption_[ask.key] && fits_enforced_share(inputs_.capacities, ask);
}

uint64_t Preemptor::changes() const {
  return nodes_.changes() + inputs_.accounts.changes() + inputs_.asks.changes() + claims_.changes();
}

bool Preemptor::is_anything_pending() const {
  return std::ranges::any_of(nodes_.partitions(), [&](const Partition* partition) {
    const QueueAccount* root = inputs_.accounts.root(partition->guaranteed());
    return root != nullptr && root->pending_containers > 0;
  });
}

std::optional<Time> Preemptor::round_due() const {
  const auto& settings = inputs_.queues.plan().preemption;
  if (!settings.enabled || nodes_.recovering()) return std::nullopt;
  // One round follows the last pending ask, to stop the starvation timers that it had started.
  if (!saw_pending_ && !is_anything_pending()) return std::nullopt;
  const Time earliest = last_round_ ? *last_round_ + settings.interval : inputs_.now;
  if (changes() != changes_seen_) return earliest;
  if (!timers_.next_timeout()) return std::nullopt;
  return std::max(earliest, *timers_.next_timeout());
}

void Preemptor::run_round() {
  last_round_ = inputs_.now;
  saw_pending_ = is_anything_pending();
  effort_ += static_cast<int64_t>(ledger_.size() + inputs_.queues.application_count() +
                                  inputs_.queues.all().size());
  timers_.start_round();
  claims_.cancel_hopeless();
  Round round(inputs_, ledger_, timers_, Round::Kind::real);
  for (const Partition* partition : nodes_.partitions()) {
    if (partition->node_count > 0) plan(round, *partition);
  }
  std::vector<const PendingAsk*> served;
  absl::flat_hash_set<const PendingAsk*> seen;
  round.commit([&](const Placement& placement, const Justification& justification) {
    if (inputs_.queues.plan().preemption.observe_only) {
      claims_.observe(placement, justification);
    } else {
      claims_.open(placement, justification);
    }
    if (seen.insert(placement.entry->ask).second) served.push_back(placement.entry->ask);
  });
  // An ask that a limit holds back may have free room elsewhere, to take once the limit allows.
  for (const PendingAsk* ask : served) {
    for (const Node* node :
         inputs_.chooser.nodes_with_room(ask->entry(), static_cast<size_t>(ask->reserved)))
      nodes_.revisit(*node);
  }
  changes_seen_ = changes();
}

void Preemptor::plan(Round& round, const Partition& partition) {
  plan_between_queues(round, partition, beyond_preemption_);
  // A queue that is giving room back finishes that before it reorders what it keeps.
  const absl::flat_hash_set<const Queue*> giving = queues_giving_room(round);
  for (const Queue* queue : inputs_.queues.all()) {
    if (queue->applications.empty() || giving.contains(queue)) continue;
    plan_within_queue(round, inputs_.account_at(queue->position, partition));
  }
}

void Preemptor::save(SchedulerSnapshot& snapshot) const {
  snapshot.last_preemption_round = last_round_;
  timers_.save(snapshot, nodes_, inputs_);
  for_each_ask(snapshot, inputs_.asks, [&](auto& saved, const PendingAsk& ask) {
    saved.beyond_preemption = beyond_preemption_[ask.key];
  });
}

void Preemptor::restore(const SchedulerSnapshot& snapshot, Accounts& accounts) {
  last_round_ = snapshot.last_preemption_round;
  timers_.restore(snapshot, inputs_.queues, nodes_, accounts);
  for_each_ask(snapshot, inputs_.asks, [&](auto& saved, const PendingAsk& ask) {
    beyond_preemption_.edit(ask.key) = saved.beyond_preemption;
  });
}

}  // namespace heddle::engine
