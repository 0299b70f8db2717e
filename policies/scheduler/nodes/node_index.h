#pragma once

#include <optional>
#include <vector>

#include "policies/scheduler/structures/shapes.h"

namespace heddle::engine {

// Which shapes fit on which node: a tree in which each entry is the union of those below it. A
// second tree of the same form has the most memory that an odd size could have below each entry.
class NodeIndex {
 public:
  void set(size_t slot, ShapeSet shapes, int64_t odd_memory = 0);
  ShapeSet at(size_t slot) const { return shapes_.front()[slot]; }
  // The shapes that fit somewhere.
  ShapeSet anywhere() const { return shapes_.back().front(); }
  int64_t most_memory() const { return static_cast<int64_t>(memory_.back().front()); }
  // The first slot at or after `from` that has all of `shapes`, and that much memory for odd sizes.
  std::optional<size_t> next(size_t from, ShapeSet shapes, int64_t odd_memory = 0) const;

 private:
  // Nodes first. Each level is padded to whole groups; the last holds only the root.
  using Levels = std::vector<std::vector<uint64_t>>;
  static constexpr size_t kFanOut = 8;  // One cache line.

  template <class Join>
  static void update(Levels& levels, size_t slot, uint64_t value, Join join);
  template <class Join>
  static void grow(Levels& levels, size_t slots, Join join);
  template <class Join>
  static uint64_t join_group(const std::vector<uint64_t>& level, size_t group, Join join);

  Levels shapes_ = Levels(2, std::vector<uint64_t>(kFanOut));
  Levels memory_ = shapes_;
};

}  // namespace heddle::engine
