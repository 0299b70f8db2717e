#pragma once

#include <cstdint>

namespace heddle {

// Identifies one manager's term as the leader. Both fields are 0 if it is not known.
struct Leadership {
  uint64_t cluster_id = 0;  // Names the store; epochs of different stores do not compare.
  uint64_t epoch = 0;

  bool came_after(const Leadership& other) const {
    return cluster_id == other.cluster_id && epoch > other.epoch;
  }
};

}  // namespace heddle
