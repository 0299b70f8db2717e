#pragma once

#include <vector>

#include "policies/model/ids.h"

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

}  // namespace heddle
