#include "policies/node/eviction.h"

#include <algorithm>

namespace heddle {

std::vector<ContainerId> choose_evictions(std::vector<EvictionCandidate> candidates,
                                          int64_t needed) {
  std::erase_if(candidates, [](const auto& candidate) { return candidate.frees <= 0; });
  std::sort(candidates.begin(), candidates.end(), [](const auto& left, const auto& right) {
    return left.work_lost != right.work_lost ? left.work_lost < right.work_lost
                                             : left.id > right.id;
  });
  size_t taken = 0;
  int64_t freed = 0;
  while (taken < candidates.size() && freed < needed) freed += candidates[taken++].frees;

  // The last one taken may free enough to spare some before it; the dearest are spared first.
  std::vector<ContainerId> victims;
  while (taken-- > 0) {
    if (freed - candidates[taken].frees >= needed) {
      freed -= candidates[taken].frees;
    } else {
      victims.push_back(candidates[taken].id);
    }
  }
  std::reverse(victims.begin(), victims.end());
  return victims;
}

}  // namespace heddle
