#pragma once

#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "policies/model/resources.h"

namespace heddle::engine {

// A shape is a container size that asks wait for, and each has a bit. "Which waiting asks fit
// here?" is then one AND, so asks that fit nowhere are skipped without being looked at.
using ShapeSet = uint64_t;
inline constexpr size_t kMaxShapes = 64;
inline constexpr ShapeSet kEveryShape = ~ShapeSet{0};
// Stands for every size that got no bit of its own. It fits wherever the least of those sizes does
// in each type but memory, which the indexes keep as a number.
inline constexpr ShapeSet kOddShape = 1;

// What some room can take: these shapes, and odd sizes only up to this much memory.
struct Fit {
  Fit(ShapeSet shapes, int64_t odd_memory = INT64_MAX) : shapes(shapes), odd_memory(odd_memory) {}

  // `least_odd_memory` is called only if the answer depends on it.
  template <class LeastOddMemory>
  bool takes_any(ShapeSet wanted, LeastOddMemory least_odd_memory) const {
    const ShapeSet common = wanted & shapes;
    return common > kOddShape || (common == kOddShape && least_odd_memory() <= odd_memory);
  }

  ShapeSet shapes;
  int64_t odd_memory;
};

constexpr size_t first_shape(ShapeSet shapes) {
  return static_cast<size_t>(std::countr_zero(shapes));
}

class ShapeTable {
 public:
  // The bit for that size, or kOddShape if none is free. A size keeps its bit after release(),
  // until a call with `may_replace` gives the bit to another size.
  ShapeSet acquire(const Resources& need, bool may_replace);
  void release(ShapeSet shape) { --shapes_[first_shape(shape)].users; }

  // The shapes that some ask waits for.
  ShapeSet in_use() const;
  // Whether any size has had to take the odd shape.
  bool has_odd() const { return has_odd_; }
  ShapeSet fitting(const Resources& room) const {
    return fitting_by([&](size_t type) { return room[type]; });
  }
  // Like fitting(), but calls `room_in(type)` only for the resource types that some shape needs.
  template <class RoomIn>
  ShapeSet fitting_by(RoomIn room_in) const {
    ShapeSet shapes = known_;
    for (const Column& column : columns_) {
      const int64_t room = room_in(column.type);
      for (const Step& step : column.steps) {
        if (step.amount <= room) break;
        shapes &= step.smaller;
      }
    }
    return shapes;
  }

  // Whether a bit has got a new size since take_changed(), so that stored sets are out of date.
  bool has_changed() const { return changed_; }
  bool take_changed() { return std::exchange(changed_, false); }

 private:
  struct Shape {
    Resources need;
    int64_t users = 0;
    uint64_t last_acquired = 0;
  };
  struct Step {
    int64_t amount = 0;
    ShapeSet smaller = 0;  // The shapes that need less than `amount`.
  };
  struct Column {
    size_t type = 0;
    std::vector<Step> steps;  // Largest first, so that ample room ends the walk at once.
  };

  size_t vacancy(bool may_replace) const;
  void cover_odd(Resources need);
  void build_columns();

  std::array<Shape, kMaxShapes> shapes_;
  std::vector<Column> columns_;
  ShapeSet known_ = kOddShape;
  uint64_t acquisitions_ = 0;
  bool changed_ = false;
  bool has_odd_ = false;
};

}  // namespace heddle::engine
