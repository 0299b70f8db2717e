#pragma once

#include <optional>

#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/accounts.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/nodes/nodes.h"
#include "policies/scheduler/preemption/claims.h"
#include "policies/scheduler/preemption/inputs.h"
#include "policies/scheduler/preemption/round.h"
#include "policies/scheduler/preemption/starvation_timers.h"
#include "policies/scheduler/snapshot.h"
#include "policies/scheduler/structures/deadline.h"
#include "policies/scheduler/structures/table.h"

namespace heddle::engine {

// Takes containers back for asks that are due the room. It decides when a round is due, plans the
// round as a trial, and commits that as claims.
class Preemptor {
 public:
  Preemptor(const PreemptionInputs& inputs, Nodes& nodes, Ledger& ledger, Claims& claims)
      : inputs_(inputs), nodes_(nodes), ledger_(ledger), claims_(claims) {}

  // Takes or spares the victims whose grace has run out, and runs a round if one is due. True if it
  // may have changed what can be granted.
  bool run();
  // When run() next has something to do. A round follows only a change, or a starvation timeout.
  std::optional<Time> next_due() const { return earlier(claims_.next_deadline(), round_due()); }
  // The containers, applications and queues that there were in each round so far, summed.
  int64_t effort() const { return effort_; }
  // A round that shows what could be preempted, and changes nothing.
  Round dry_run() { return {inputs_, ledger_, timers_, Round::Kind::dry_run}; }
  // Whether preemption may yet serve the ask. It is then given no opportunistic container, since
  // preemption acts only for asks that are still waiting.
  bool may_serve(const PendingAsk& ask) const;

  void save(SchedulerSnapshot& snapshot) const;
  void restore(const SchedulerSnapshot& snapshot, Accounts& accounts);

 private:
  uint64_t changes() const;
  bool is_anything_pending() const;
  std::optional<Time> round_due() const;
  void run_round();
  void plan(Round& round, const Partition& partition);

  const PreemptionInputs inputs_;
  Nodes& nodes_;
  Ledger& ledger_;
  Claims& claims_;
  StarvationTimers timers_;
  SideTable<bool> beyond_preemption_;  // By ask: the last round found no way to serve it.
  std::optional<Time> last_round_;
  uint64_t changes_seen_ = 0;
  bool saw_pending_ = false;
  int64_t effort_ = 0;
};

}  // namespace heddle::engine
