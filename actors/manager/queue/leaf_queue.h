#pragma once

#include "actors/manager/cluster_settings.h"
#include "actors/runtime/actor.h"
#include "policies/admission/submission_limits.h"

namespace heddle {

// A leaf queue: admits applications, and carries their asks to the scheduler in batches.
// `application` builds the actor of each that it admits. Each copy of the result serves one queue.
ActorFactory leaf_queue(LiveSettings settings, SubmissionLimits limits, ActorFactory application);

}  // namespace heddle
