#pragma once

#include "policies/scheduler/preemption/victims.h"

// One round of preemption in a partition: who is due room, and who may be made to give it.
namespace heddle::engine {

struct Round {
  Cluster& cluster;
  int64_t effort = 0;     // How many more containers it may look at.
  bool is_trial = false;  // A dry run for `heddle why`, which starts no starvation timeout.
  // Already in the accounts' `claimed` and `leaving` totals, but with no claim or notice made yet.
  std::vector<Proposal> proposals;

  // Proposes room for one more container of the ask, if it wants any beyond its claims.
  bool propose(VictimSearch& search, Demand& demand, Grounds grounds,
               const VictimSearch::Rules& rules);
  void retract_last();
  // Whether a queue or application has starved for `timeout`. Updates `since`, and schedules a
  // round for when the timeout ends.
  bool has_starved(bool starves, std::optional<Time>& since, std::optional<Duration> timeout);

  absl::flat_hash_map<const Demand*, int64_t> claims;
};

// The most containers that a round may look at, which bounds how long it stalls the scheduler.
inline int64_t round_effort(const Cluster& cluster) {
  return 500'000 + 4 * std::ssize(cluster.containers);
}

void plan_between_queues(Round& round, Partition& partition);
void plan_within_queue(Round& round, QueueAccount& leaf);

// The FairScheduler preempts only in a busy partition.
bool is_busy_enough(const Cluster& cluster, const Partition& partition);
// The CapacityScheduler preempts within a leaf only once it holds enough of its guarantee.
bool is_full_enough(const Cluster& cluster, const QueueAccount& leaf);

}  // namespace heddle::engine
