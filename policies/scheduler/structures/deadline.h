#pragma once

#include <algorithm>
#include <optional>

#include "policies/model/time.h"

namespace heddle::engine {

// The earlier of two times that may each be absent, which means never.
inline std::optional<Time> earlier(std::optional<Time> left, std::optional<Time> right) {
  return left && right ? std::min(left, right) : left ? left : right;
}

// The first time in a sorted set of (time, name) pairs. Absent if it is empty.
template <class Deadlines>
std::optional<Time> first_deadline(const Deadlines& deadlines) {
  return deadlines.empty() ? std::nullopt : std::optional(deadlines.begin()->first);
}

}  // namespace heddle::engine
