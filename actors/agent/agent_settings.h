#pragma once

#include <string>

#include "policies/model/resource_types.h"
#include "policies/model/time.h"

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

class Properties;

// Throws InputError, naming the key.
UsageSettings read_usage_settings(const Properties& site);

struct AgentSettings {
  std::string name;  // host:port
  NamedResources capacity;
  std::string label;
  UsageSettings usage;
  std::string http_address;
  std::string version;
};

}  // namespace heddle
