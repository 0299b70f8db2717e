#pragma once

#include <algorithm>
#include <cstdint>

// When a machine as a whole is short of memory, whether containers or other processes use it.
namespace heddle {

struct MachineMemory {
  int64_t total_mb = 0;
  int64_t available_mb = 0;
  int64_t stalled_percent = 0;  // Of the last 10 s, in which every task waited for memory.
};

struct MemoryPressure {
  bool high = false;         // No further opportunistic container may start.
  int64_t shortfall_mb = 0;  // Evictions must free this much.
};

constexpr MemoryPressure memory_pressure_of(const MachineMemory& memory) {
  constexpr int64_t kHighBelowAvailablePercent = 8;
  constexpr int64_t kHighFromStalledPercent = 10;
  constexpr int64_t kEvictBelowAvailablePercent = 4;
  const int64_t least_mb = memory.total_mb * kEvictBelowAvailablePercent / 100;
  return {.high = memory.available_mb < memory.total_mb * kHighBelowAvailablePercent / 100 ||
                  memory.stalled_percent >= kHighFromStalledPercent,
          .shortfall_mb = std::max<int64_t>(0, least_mb - memory.available_mb)};
}

}  // namespace heddle
