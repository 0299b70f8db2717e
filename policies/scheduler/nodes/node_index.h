#pragma once

#include <optional>
#include <vector>

#include "policies/scheduler/structures/shapes.h"

namespace heddle::engine {

// Which shapes fit on which node: a tree in which each entry is the union of those below it.
class NodeIndex {
 public:
  void set(size_t slot, ShapeSet shapes);
  ShapeSet at(size_t slot) const { return levels_.front()[slot]; }
  // The shapes that fit somewhere.
  ShapeSet anywhere() const { return levels_.back().front(); }
  // The first slot at or after `from` that has all of `shapes`.
  std::optional<size_t> next(size_t from, ShapeSet shapes) const;

 private:
  static constexpr size_t kFanOut = 8;  // One cache line.

  void grow(size_t slots);
  ShapeSet group_union(size_t level, size_t group) const;

  // Nodes first. Each level is padded to whole groups; the last holds only the root.
  std::vector<std::vector<ShapeSet>> levels_{std::vector<ShapeSet>(kFanOut),
                                             std::vector<ShapeSet>(kFanOut)};
};

}  // namespace heddle::engine
