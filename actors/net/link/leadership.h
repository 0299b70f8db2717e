#pragma once

#include <cstdint>

namespace heddle {

// One manager's time as the leader. Both are 0 if they are not known.
struct Leadership {
  uint64_t cluster_id = 0;  // Names the store; epochs of different stores do not compare.
  uint64_t epoch = 0;

  bool came_after(const Leadership& other) const {
    return cluster_id == other.cluster_id && epoch > other.epoch;
  }
};

}  // namespace heddle
