#pragma once

#include <vector>

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/limits/capacities.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/preemption/inputs.h"

// What each queue is due in a partition, as preemption judges it.

namespace heddle::engine {

// What preemption never pushes a queue below: its guarantee, or the FairScheduler's fair share.
const Resources& floor_of(const QueueAccount& queue);
// The resource type in which a queue that holds `held` is compared with its floor.
size_t floor_type(const QueueAccount& queue, const Resources& held);
bool keeps_floor(const QueueAccount& queue, const Resources& kept, const Resources& loss);
// Whether `held` has less memory than `target`, and no more of anything else.
bool is_below(const QueuePlan& plan, const Resources& held, const Resources& target);

// The leaf's asks that could start if there were room, in the order of service.
std::vector<const PendingAsk*> live_asks(const Asks& asks, const QueueAccount& leaf);

// Whether preemption is on, and the ask fits in the unused part of a share that its leaf may
// preempt for: its guarantee, or a FairScheduler share that has a timeout.
bool fits_enforced_share(const Capacities& capacities, const PendingAsk& ask);

// Each queue's due (YARN's ideal share), by position in the tree. For the CapacityScheduler, the
// partition is divided in proportion to guarantees, within what each queue wants and its maximum,
// and no queue is due less than its guarantee. For the FairScheduler it is the fair share,
// unlimited in the types that the policy does not divide.
std::vector<Resources> compute_dues(const PreemptionInputs& inputs, const Partition& partition);

}  // namespace heddle::engine
