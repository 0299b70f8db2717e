#include "policies/scheduler/nodes/node_index.h"

#include <algorithm>
#include <functional>

namespace heddle::engine {

template <class Join>
uint64_t NodeIndex::join_group(const std::vector<uint64_t>& level, size_t group, Join join) {
  const uint64_t* members = &level[group * kFanOut];
  uint64_t joined = 0;
  for (size_t member = 0; member < kFanOut; ++member) joined = join(joined, members[member]);
  return joined;
}

template <class Join>
void NodeIndex::update(Levels& levels, size_t slot, uint64_t value, Join join) {
  for (auto level = levels.begin();; ++level) {
    const uint64_t before = std::exchange((*level)[slot], value);
    if (before == value || level + 1 == levels.end()) return;
    slot /= kFanOut;
    const bool only_gained = join(before, value) == value;
    value = only_gained ? join(value, level[1][slot]) : join_group(*level, slot, join);
  }
}

template <class Join>
[[gnu::noinline]] void NodeIndex::grow(Levels& levels, size_t slots, Join join) {
  const auto groups_for = [](size_t entries) { return (entries + kFanOut - 1) / kFanOut; };
  levels.resize(1);
  levels.front().resize(groups_for(slots) * kFanOut);
  for (size_t groups = groups_for(slots);; groups = groups_for(groups)) {
    std::vector<uint64_t> above(groups_for(groups) * kFanOut);
    for (size_t group = 0; group < groups; ++group)
      above[group] = join_group(levels.back(), group, join);
    levels.push_back(std::move(above));
    if (groups == 1) return;
  }
}

void NodeIndex::set(size_t slot, ShapeSet shapes, int64_t odd_memory) {
  if (slot >= shapes_.front().size()) {
    grow(shapes_, 2 * slot, std::bit_or());
    grow(memory_, 2 * slot, std::ranges::max);
  }
  update(shapes_, slot, shapes, std::bit_or());
  if (odd_memory != 0 || most_memory() != 0)
    update(memory_, slot, static_cast<uint64_t>(odd_memory), std::ranges::max);
}

std::optional<size_t> NodeIndex::next(size_t from, ShapeSet shapes, int64_t odd_memory) const {
  const size_t top = shapes_.size() - 1;
  size_t level = 0;
  size_t position = from;
  while (position < shapes_[level].size()) {
    const ShapeSet* entries = shapes_[level].data();
    const auto has_room = [&] {
      return (entries[position] & shapes) == shapes &&
             (odd_memory == 0 || std::cmp_greater_equal(memory_[level][position], odd_memory));
    };
    const size_t group_end = (position / kFanOut + 1) * kFanOut;
    while (position < group_end && !has_room()) ++position;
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

}  // namespace heddle::engine
