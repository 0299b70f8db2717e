#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "policies/model/ids.h"

namespace heddle {

// One leadership of the cluster: a manager's start, or its election. It is cheap to copy.
struct Epoch {
  uint64_t cluster_id = 0;
  uint64_t number = 0;
  // The timestamp in this epoch's application ids. Hadoop also sees it as the manager's identifier
  // and start time.
  uint64_t timestamp = 0;
  std::shared_ptr<const std::vector<uint64_t>> earlier_timestamps =
      std::make_shared<const std::vector<uint64_t>>();

  // False for an application of another manager, such as YARN's before a swap.
  bool issued(ApplicationId id) const {
    return id.cluster_timestamp == timestamp ||
           std::ranges::binary_search(*earlier_timestamps, id.cluster_timestamp);
  }
};

}  // namespace heddle
