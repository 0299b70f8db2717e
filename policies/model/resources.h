#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace heddle {

// One cache line of amounts. ResourceTypes says which name each position has.
inline constexpr size_t kMaxResourceTypes = 8;
inline constexpr size_t kMemory = 0;  // MiB
inline constexpr size_t kVcores = 1;

// No node or request may have more of one type, so that sums over a cluster cannot overflow.
inline constexpr int64_t kMaxAmount = int64_t{1} << 45;

struct Resources {
  std::array<int64_t, kMaxResourceTypes> amounts{};

  constexpr int64_t& operator[](size_t type) { return amounts[type]; }
  constexpr int64_t operator[](size_t type) const { return amounts[type]; }
  constexpr bool operator==(const Resources&) const = default;

  constexpr Resources& operator+=(const Resources& other) {
    for (size_t type = 0; type < kMaxResourceTypes; ++type) amounts[type] += other[type];
    return *this;
  }
  constexpr Resources& operator-=(const Resources& other) {
    for (size_t type = 0; type < kMaxResourceTypes; ++type) amounts[type] -= other[type];
    return *this;
  }
  constexpr Resources& operator*=(int64_t count) {
    for (int64_t& amount : amounts) amount *= count;
    return *this;
  }

  constexpr bool fits_in(const Resources& room) const {
    for (size_t type = 0; type < kMaxResourceTypes; ++type) {
      if (amounts[type] > room[type]) return false;
    }
    return true;
  }
  constexpr bool is_zero() const { return *this == Resources{}; }
};

constexpr Resources operator+(Resources left, const Resources& right) { return left += right; }
constexpr Resources operator-(Resources left, const Resources& right) { return left -= right; }
constexpr Resources operator*(Resources left, int64_t count) { return left *= count; }

constexpr Resources min_each(Resources left, const Resources& right) {
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    left[type] = std::min(left[type], right[type]);
  }
  return left;
}

constexpr Resources max_each(Resources left, const Resources& right) {
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    left[type] = std::max(left[type], right[type]);
  }
  return left;
}

}  // namespace heddle
