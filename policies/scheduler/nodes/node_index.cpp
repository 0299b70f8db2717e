#include "policies/scheduler/nodes/node_index.h"

namespace heddle::engine {

void NodeIndex::set(size_t slot, ShapeSet shapes) {
  if (slot >= levels_.front().size()) grow(2 * slot);
  for (size_t level = 0;; ++level) {
    const ShapeSet before = std::exchange(levels_[level][slot], shapes);
    if (before == shapes || level + 1 == levels_.size()) return;
    slot /= kFanOut;
    const bool only_gained = (before & ~shapes) == 0;
    shapes = only_gained ? shapes | levels_[level + 1][slot] : group_union(level, slot);
  }
}

std::optional<size_t> NodeIndex::next(size_t from, ShapeSet shapes) const {
  const size_t top = levels_.size() - 1;
  size_t level = 0;
  size_t position = from;
  while (position < levels_[level].size()) {
    const ShapeSet* entries = levels_[level].data();
    const size_t group_end = (position / kFanOut + 1) * kFanOut;
    while (position < group_end && (entries[position] & shapes) != shapes) ++position;
    if (position == group_end) {
      if (level == top) break;
      ++level;
      position /= kFanOut;
    } else if (level == 0) {
      return position;
    } else {
      --level;
      position *= kFanOut;
    }
  }
  return std::nullopt;
}

void NodeIndex::grow(size_t slots) {
  const auto groups_for = [](size_t entries) { return (entries + kFanOut - 1) / kFanOut; };
  levels_.resize(1);
  levels_.front().resize(groups_for(slots) * kFanOut);
  for (size_t groups = groups_for(slots);; groups = groups_for(groups)) {
    std::vector<ShapeSet> above(groups_for(groups) * kFanOut);
    for (size_t group = 0; group < groups; ++group) {
      above[group] = group_union(levels_.size() - 1, group);
    }
    levels_.push_back(std::move(above));
    if (groups == 1) return;
  }
}

ShapeSet NodeIndex::group_union(size_t level, size_t group) const {
  const ShapeSet* members = &levels_[level][group * kFanOut];
  ShapeSet shapes = 0;
  for (size_t member = 0; member < kFanOut; ++member) shapes |= members[member];
  return shapes;
}

}  // namespace heddle::engine
