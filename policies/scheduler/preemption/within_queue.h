#pragma once

#include <optional>

#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/preemption/round.h"

namespace heddle::engine {

enum class WithinQueueRefusal {
  protected_queue,
  off_in_cluster,
  off_in_queue,
  fifo,             // The FairScheduler has no shares within such a leaf.
  not_full_enough,  // The CapacityScheduler acts only once a leaf holds enough of its guarantee.
};
// Why nothing is preempted within the leaf, whatever its applications hold. Absent if it may be.
std::optional<WithinQueueRefusal> within_queue_refusal(const QueueAccount& leaf);

// Adds to the round what the leaf's applications may take from one another.
void plan_within_queue(Round& round, const QueueAccount& leaf);

}  // namespace heddle::engine
