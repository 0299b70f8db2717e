#include "policies/scheduler/structures/shapes.h"

#include <functional>
#include <map>

namespace heddle::engine {

ShapeSet ShapeTable::acquire(const Resources& need, bool may_replace) {
  ShapeSet candidates = fitting(need) & ~kOddShape;
  while (candidates != 0 && shapes_[first_shape(candidates)].need != need) {
    candidates &= candidates - 1;
  }
  const size_t position = candidates != 0 ? first_shape(candidates) : vacancy(may_replace);
  const ShapeSet shape = ShapeSet{1} << position;
  if (candidates == 0 && shape != kOddShape) {
    shapes_[position].need = need;
    known_ |= shape;
    changed_ = true;
    build_columns();
  }
  if (shape == kOddShape) cover_odd(need);
  ++shapes_[position].users;
  shapes_[position].last_acquired = ++acquisitions_;
  return shape;
}

ShapeSet ShapeTable::in_use() const {
  ShapeSet shapes = 0;
  for (size_t position = 0; position < kMaxShapes; ++position) {
    if (shapes_[position].users > 0) shapes |= ShapeSet{1} << position;
  }
  return shapes;
}

// The odd shape's position if there is none.
size_t ShapeTable::vacancy(bool may_replace) const {
  if (known_ != kEveryShape) return first_shape(~known_);
  size_t stalest = 0;
  if (!may_replace && !changed_) return stalest;
  for (size_t position = 1; position < kMaxShapes; ++position) {
    const Shape& shape = shapes_[position];
    if (shape.users == 0 &&
        (stalest == 0 || shape.last_acquired < shapes_[stalest].last_acquired)) {
      stalest = position;
    }
  }
  return stalest;
}

void ShapeTable::cover_odd(Resources need) {
  Resources& least = shapes_[first_shape(kOddShape)].need;
  need[kMemory] = 0;
  if (has_odd_ && least.fits_in(need)) return;
  least = std::exchange(has_odd_, true) ? min_each(least, need) : need;
  changed_ = true;
  build_columns();
}

void ShapeTable::build_columns() {
  columns_.clear();
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    std::map<int64_t, ShapeSet, std::greater<>> by_amount;
    for (size_t position = 0; position < kMaxShapes; ++position) {
      const int64_t amount = shapes_[position].need[type];
      if (amount > 0) by_amount[amount] |= ShapeSet{1} << position;
    }
    if (by_amount.empty()) continue;
    Column& column = columns_.emplace_back(Column{.type = type});
    ShapeSet smaller = kEveryShape;
    for (const auto& [amount, shapes] : by_amount) {
      smaller &= ~shapes;
      column.steps.push_back({amount, smaller});
    }
  }
}

}  // namespace heddle::engine
