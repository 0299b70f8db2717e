#pragma once

#include <cstdint>

#include "policies/model/exit_status.h"

// Which asks may be served with opportunistic containers, which an agent may evict.
namespace heddle {

// Counted for each task, and for each priority of a master's asks.
inline constexpr uint8_t kEvictionsBeforeGuarantee = 2;

struct ExecutionNeeds {
  bool asks_for_opportunistic = false;
  bool asks_for_guarantee = false;
  bool survives_eviction = true;  // See ApplicationTraits. Tasks always do.
  bool evicted_too_often = false;
};

constexpr bool needs_guarantee(const ExecutionNeeds& needs) {
  return !needs.asks_for_opportunistic &&
         (needs.asks_for_guarantee || !needs.survives_eviction || needs.evicted_too_often);
}

// A master that did not ask for an opportunistic container is told of its eviction as a preemption.
// Spark's would otherwise count it as its own failure.
constexpr int32_t exit_status_for_master(int32_t status, bool asked_for_opportunistic) {
  return status == exit_status::kEvicted && !asked_for_opportunistic ? exit_status::kPreempted
                                                                     : status;
}

}  // namespace heddle
