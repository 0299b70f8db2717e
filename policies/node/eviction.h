#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policies/model/ids.h"
#include "policies/model/resources.h"
#include "policies/model/time.h"
#include "policies/node/settings.h"
#include "policies/node/usage.h"

namespace heddle {

struct EvictionCandidate {
  ContainerId id;
  double work_lost = 0;
  int64_t frees = 0;
};

// The victims that free `needed`, least work lost first and none superfluous. If all candidates
// together free too little, returns every one that frees anything.
std::vector<ContainerId> choose_evictions(std::vector<EvictionCandidate> candidates,
                                          int64_t needed);

// Decides when opportunistic containers must give way, how much they must free, and which go.
class Evictor {
 public:
  struct Decision {
    bool is_overloaded = false;  // Even if no container could be evicted.
    StopRequests evictions;
  };

  Evictor(const UsageSettings& settings, const Resources& capacity)
      : settings_(settings), capacity_(full_use_of(capacity)) {}

  // A container that is stopping counts as gone. `shortfall_mb` is what the machine as a whole
  // lacks, while that container's memory is still in use.
  Decision decide(std::vector<ContainerSample> running, int64_t shortfall_mb, Time now);
  // True while CPU use is too high, but has not been so for long enough to evict.
  bool is_timing_cpu_excess() const { return cpu_excess_since_.has_value(); }

 private:
  struct Excess {
    int64_t Usage::* resource;
    int64_t amount = 0;
    std::string cause;
  };

  std::optional<Excess> memory_excess(const std::vector<ContainerSample>& running,
                                      int64_t shortfall_mb) const;
  std::optional<Excess> lasting_cpu_excess(const std::vector<ContainerSample>& running, Time now);
  // Moves the victims from `running` to the decision.
  void evict(const Excess& excess, std::vector<ContainerSample>& running, Time now,
             Decision& decision) const;

  const UsageSettings settings_;
  const Usage capacity_;
  std::optional<Time> cpu_excess_since_;
};

}  // namespace heddle
