#pragma once

#include <atomic>
#include <memory>

namespace heddle {

struct SchedulerSnapshot;

// The scheduler leaves an immutable copy of its state here, and the planner takes it.
using SnapshotSlot = std::atomic<std::shared_ptr<const SchedulerSnapshot>>;

}  // namespace heddle
