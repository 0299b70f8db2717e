#include "policies/scheduler/ledger/account.h"

#include "policies/admission/removed_queues.h"

namespace heddle::engine {

Resources QueueAccount::guarantee_for_limits() const {
  if (spec().state != QueueState::draining) return minimum;
  return former_guarantee(plan().dialect, spec(), partition().label, partition().size);
}

}  // namespace heddle::engine
