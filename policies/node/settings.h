#pragma once

#include <cstdint>

#include "policies/model/time.h"

// The thresholds of an agent's decisions.
namespace heddle {

struct UsageSettings {
  Duration sample_interval = std::chrono::seconds(1);
  // A container's use is not reported until it has been watched for this long.
  Duration youth = std::chrono::seconds(3);
  Duration peak_window = std::chrono::seconds(5);
  bool kills_over_memory = true;
  // Fractions of the node's size, past which opportunistic containers are evicted.
  double memory_eviction_threshold = 0.95;
  double cpu_eviction_threshold = 0.99;
  // Eviction for CPU needs use to stay past its threshold for this many sample intervals.
  int64_t cpu_excess_intervals = 4;
};

struct DiskCheckSettings {
  bool enabled = true;
  Duration interval = std::chrono::minutes(2);
  double least_good_fraction = 0.25;
  double full_above_percent = 100;
  double well_at_percent = 100;
  int64_t full_below_free_mb = 0;
  int64_t well_at_free_mb = 0;
};

struct LogMonitorSettings {
  bool enabled = false;
  Duration interval = std::chrono::minutes(1);
  int64_t folder_limit_bytes = 1'000'000'000;
  int64_t total_limit_bytes = 10'000'000'000;
};

}  // namespace heddle
