#include "policies/node/container_limits.h"

#include <fmt/core.h>

#include <utility>

#include "policies/config/keys/agent_keys.h"
#include "policies/model/exit_status.h"

namespace heddle {

std::optional<StopRequest> check_memory_limit(const Container& container, int64_t used_mb) {
  const int64_t limit_mb = container.size()[kMemory];
  if (used_mb <= limit_mb) return std::nullopt;
  return StopRequest{
      .exit_status = exit_status::kOverMemory,
      .diagnostics = fmt::format(
          "Killed for using {} MiB of memory, over its limit of {} MiB. Ask for more memory-mb.",
          used_mb, limit_mb),
      .at_once = true};
}

std::optional<StopRequest> check_log_limits(uint64_t log_bytes, const LogMonitorSettings& limits) {
  // A container has one log folder here, so both of YARN's limits apply to that.
  for (const auto& [limit, key] :
       {std::pair(limits.folder_limit_bytes, keys::kLogFolderLimitBytes.name),
        std::pair(limits.total_limit_bytes, keys::kLogTotalLimitBytes.name)}) {
    if (std::cmp_less_equal(log_bytes, limit)) continue;
    return StopRequest{
        exit_status::kExcessLogs,
        fmt::format("Killed because its log folder holds {} bytes, over the limit of {} ({}).",
                    log_bytes, limit, key)};
  }
  return std::nullopt;
}

void explain_oom_kill(const Container& container, OomKill kill, ProgramEnd& end) {
  if (kill == OomKill::none) return;
  if (kill == OomKill::for_own_limit) {
    end.exit_status = exit_status::kOverMemory;
    end.diagnostics = fmt::format(
        "Killed by the kernel for needing more memory than its limit of {} MiB. Ask for more "
        "memory-mb.",
        container.size()[kMemory]);
  } else if (container.execution == ExecutionType::opportunistic) {
    end.exit_status = exit_status::kEvicted;
    end.evicted = true;
    end.diagnostics = fmt::format(
        "Evicted by the kernel because the machine ran out of memory. This opportunistic "
        "container had asked for {} MiB.",
        container.size()[kMemory]);
  } else {
    end.diagnostics = fmt::format(
        "Killed by the kernel's OOM killer (SIGKILL) because the machine ran out of memory, though "
        "this container was within its limit. Lower the node's {}.",
        keys::kNodeMemory);
  }
}

}  // namespace heddle
