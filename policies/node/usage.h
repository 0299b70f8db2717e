#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "policies/model/container.h"
#include "policies/model/ids.h"
#include "policies/model/resources.h"
#include "policies/model/time.h"
#include "policies/node/container_end.h"

namespace heddle {

// Measured use. It is not a Resources, since CPU is measured in fractions of a vcore.
struct Usage {
  int64_t memory_mb = 0;
  int64_t milli_vcores = 0;

  bool operator==(const Usage&) const = default;
};

// The use of something of this size when it is fully used.
constexpr Usage full_use_of(const Resources& size) { return {size[kMemory], size[kVcores] * 1000}; }

// What a running container uses at one moment.
struct ContainerSample {
  const Container* container = nullptr;
  Time started_at;
  bool is_stopping = false;
  Usage used;
  int64_t growth_mb = 0;  // Since the sample before. The UsageMonitor fills it in.

  bool is_opportunistic() const { return container->execution == ExecutionType::opportunistic; }
  Usage requested() const { return full_use_of(container->size()); }
};

using StopRequests = std::vector<std::pair<ContainerId, StopRequest>>;

}  // namespace heddle
