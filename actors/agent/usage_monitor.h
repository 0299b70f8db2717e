#pragma once

#include <map>
#include <vector>

#include "actors/agent/agent_settings.h"
#include "actors/agent/container_record.h"

namespace heddle {

struct Usage {
  int64_t memory_mb = 0;
  int64_t milli_vcores = 0;

  bool operator==(const Usage&) const = default;
};

using ContainerRecords = std::map<ContainerId, ContainerRecord>;
using StopRequests = std::vector<std::pair<ContainerId, StopRequest>>;

// Turns samples into recent peaks, and into stop requests on containers that must go.
class UsageMonitor {
 public:
  explicit UsageMonitor(const AgentSettings& settings);

  // Takes a sample, and returns the containers to kill or evict. One that has a stop request
  // already counts as gone.
  StopRequests observe(wire::MachineSample::Reader sample, const ContainerRecords& containers,
                       Time now);
  void remove(ContainerId id) { watched_.erase(id); }

  // The sum of the containers' peaks.
  Usage total() const;
  bool under_pressure() const { return under_pressure_; }
  // Whether another sample like the last would change nothing.
  bool settled() const;
  // Shorter while opportunistic containers run, since they must be evicted before the others'
  // growth exhausts the node's memory.
  Duration sample_interval() const;

  // News is the peaks that the manager has not been told, or that have changed notably since. A
  // container has none until UsageSettings::youth has passed.
  bool has_news() const;
  std::vector<std::pair<ContainerId, Usage>> take_news();
  void make_all_news();

 private:
  struct Watched {
    Usage request;
    Time since;
    std::vector<std::pair<Time, Usage>> window;  // The latest last.
    Usage peak;
    int64_t growth_mb = 0;
    bool young = true;
    std::optional<Usage> told;

    const Usage& latest() const { return window.back().second; }
    bool is_news() const;
  };
  struct Live {
    const ContainerRecord* record;
    const Watched* watched;
  };

  const Watched& add_sample(const ContainerRecord& record, Usage usage, Time now);
  void kill_over_memory(std::vector<Live>& live, StopRequests& stops) const;
  void evict_for_memory(std::vector<Live>& live, int64_t shortfall_mb, Time now,
                        StopRequests& stops);
  void evict_for_cpu(std::vector<Live>& live, Time now, StopRequests& stops);
  void evict(std::vector<Live>& live, int64_t Usage::* resource, int64_t needed,
             const std::string& cause, Time now, StopRequests& stops) const;

  const UsageSettings settings_;
  const Usage capacity_;
  std::map<ContainerId, Watched> watched_;
  std::optional<Time> cpu_excess_since_;
  bool under_pressure_ = false;
  bool has_opportunistic_ = false;
};

}  // namespace heddle
