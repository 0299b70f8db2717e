#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "policies/model/ids.h"
#include "policies/model/resources.h"
#include "policies/model/time.h"
#include "policies/node/eviction.h"
#include "policies/node/memory_pressure.h"
#include "policies/node/settings.h"
#include "policies/node/usage.h"

namespace heddle {

// Takes an agent's samples, and decides which containers to kill or evict, whether the node may
// take more opportunistic ones, what use to report, and how soon to sample again.
class UsageMonitor {
 public:
  UsageMonitor(const UsageSettings& settings, const Resources& capacity)
      : settings_(settings), evictor_(settings, capacity) {}

  // Returns the containers to stop: first those over their own memory, and then evictions.
  StopRequests observe(std::vector<ContainerSample> running, MemoryPressure machine, Time now);
  void remove(ContainerId id) { histories_.erase(id); }

  // The sum of the containers' recent peaks.
  Usage total() const;
  // While this holds, no opportunistic container may be placed on the node.
  bool under_pressure() const { return under_pressure_; }
  // Whether another sample like the last would change nothing.
  bool is_steady() const;
  // Shorter while opportunistic containers run, since they must be evicted before the others'
  // growth exhausts the node's memory.
  Duration sample_interval() const;

  // A peak is unreported if the manager has not been told it, or it has changed notably since. A
  // container has none until UsageSettings::youth has passed.
  bool has_unreported_peaks() const;
  std::vector<std::pair<ContainerId, Usage>> take_unreported_peaks();
  void report_all_again();

 private:
  struct History {
    Usage requested;
    Time since;
    std::vector<std::pair<Time, Usage>> window;  // The latest last.
    Usage peak;
    bool young = true;
    std::optional<Usage> reported;

    const Usage& latest() const { return window.back().second; }
    bool is_unreported() const;
  };

  // Also fills in the sample's growth.
  void add_to_history(ContainerSample& sample, Time now);

  const UsageSettings settings_;
  Evictor evictor_;
  std::map<ContainerId, History> histories_;
  bool under_pressure_ = false;
  bool has_opportunistic_ = false;
};

}  // namespace heddle
