#pragma once

#include <algorithm>

#include "policies/model/container.h"
#include "policies/model/resources.h"
#include "policies/model/scheduling.h"
#include "policies/model/time.h"

namespace heddle {

// An ask as an application tells it to the scheduler.
struct AskUpdate {
  Ask ask;
  Time asked_at{};  // The wait for its containers is measured from here.
};

inline Ask ask_for(AskId id, const ContainerSpec& spec, int64_t count) {
  return {.id = id,
          .size = spec.size,
          .label = spec.label,
          .count = count,
          .priority = spec.priority,
          .master = spec.master,
          .unrounded = spec.unrounded};
}

// Adds `count` times the size. A master may ask for billions of the largest container.
inline void add_saturating(Resources& total, const Resources& size, int64_t count) {
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    const __int128_t sum = total[type] + __int128_t{size[type]} * count;
    total[type] = static_cast<int64_t>(std::min<__int128_t>(sum, INT64_MAX));
  }
}

}  // namespace heddle
