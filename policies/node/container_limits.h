#pragma once

#include <cstdint>
#include <optional>

#include "policies/model/container.h"
#include "policies/node/container_end.h"
#include "policies/node/settings.h"

// What becomes of a container that passes a limit of its own.
namespace heddle {

// Each returns nullopt for a container that is within the limit.
std::optional<StopRequest> check_memory_limit(const Container& container, int64_t used_mb);
std::optional<StopRequest> check_log_limits(uint64_t log_bytes, const LogMonitorSettings& limits);

// What the kernel's OOM killer did in a container's cgroup.
enum class OomKill { none, for_own_limit, for_machine };

// Rewrites a failed container's diagnostics, and perhaps its status, if the OOM killer ended it.
void explain_oom_kill(const Container& container, OomKill kill, ProgramEnd& end);

}  // namespace heddle
