#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policies/model/queue_plan.h"

namespace heddle {

// The full path that a name stands for, whether or not that queue exists. For the CapacityScheduler
// the first part may be any queue's short name. Throws InputError if that is unknown or ambiguous.
std::string full_queue_path(const QueuePlan& plan, const QueueTree& tree, std::string_view name);

}  // namespace heddle
