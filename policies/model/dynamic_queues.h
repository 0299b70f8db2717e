#pragma once

#include <string_view>

#include "policies/model/queue_plan.h"

namespace heddle {

// Appended to a draining queue's path when the new plan uses that path for the other kind of queue,
// leaf or parent. No configured name has brackets, so the result cannot clash.
inline constexpr std::string_view kStandInEnding = ".[draining]";
inline std::string stand_in_for(std::string_view path) {
  return std::string(path).append(kStandInEnding);
}

// The position of the leaf that holds applications already admitted to `path`, appending queues to
// `tree` if need be: dynamic ones from the plan's templates where it allows them, and otherwise
// (the queue was removed, or became a parent) a draining leaf whose limits are not known.
size_t ensure_leaf(const QueuePlan& plan, QueueTree& tree, std::string_view path);

// The full path that a name stands for, whether or not that queue exists. For the CapacityScheduler
// the first part may be any queue's short name. Throws InputError if that is unknown or ambiguous.
std::string full_queue_path(const QueuePlan& plan, const QueueTree& tree, std::string_view name);

// The deepest queue of the tree that `path` lies under; the root if there is none.
size_t deepest_ancestor(const QueueTree& tree, std::string_view path);
// The queues from below `ancestor` down to the leaf `path`; none if the templates do not reach it.
std::vector<QueueSpec> queues_from_templates(const QueueSpec& ancestor, std::string_view path);

// Why `path`, which is not in `tree`, cannot be created as a dynamic leaf. Absent if it can.
std::optional<std::string> creation_obstacle(const QueueTree& tree, std::string_view path);

// Why no queue can have this name. Absent if one can.
std::optional<std::string> queue_name_fault(std::string_view name);

}  // namespace heddle
