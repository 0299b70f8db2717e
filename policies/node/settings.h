#pragma once

#include <cstdint>

#include "policies/config/keys/agent_keys.h"
#include "policies/config/keys/health_keys.h"
#include "policies/model/time.h"

// The thresholds of an agent's decisions.
namespace heddle {

struct UsageSettings {
  Duration sample_interval = keys::kMonitorInterval.by_default;
  // A container's use is not reported until it has been watched for this long.
  Duration youth = keys::kUsageYouth.by_default;
  Duration peak_window = keys::kUsagePeakWindow.by_default;
  bool kills_over_memory = keys::kMemoryCheck.by_default;
  // Fractions of the node's size, past which opportunistic containers are evicted.
  double memory_eviction_threshold = keys::kMemoryEvictionThreshold.by_default;
  double cpu_eviction_threshold = keys::kCpuEvictionThreshold.by_default;
  // Eviction for CPU needs use to stay past its threshold for this many sample intervals.
  int64_t cpu_excess_intervals = keys::kCpuExcessIntervals.by_default;
};

struct DiskCheckSettings {
  bool enabled = keys::kDiskCheckEnabled.by_default;
  Duration interval = keys::kDiskCheckInterval.by_default;
  double least_good_fraction = keys::kMinHealthyDisks.by_default;
  // These values set no mark.
  double full_above_percent = 100;
  double well_at_percent = 100;
  int64_t full_below_free_mb = 0;
  int64_t well_at_free_mb = 0;
};

struct LogMonitorSettings {
  bool enabled = keys::kLogMonitorEnabled.by_default;
  Duration interval = keys::kLogMonitorInterval.by_default;
  int64_t folder_limit_bytes = keys::kLogFolderLimitBytes.by_default;
  int64_t total_limit_bytes = keys::kLogTotalLimitBytes.by_default;
};

}  // namespace heddle
