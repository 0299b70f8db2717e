#pragma once

#include <compare>
#include <cstdint>

namespace heddle {

// A configured decimal, held exactly: 39% of 10,000 is 3,900, which a float misses.
struct Fraction {
  static constexpr int64_t kOne = 1'000'000'000;

  int64_t billionths = 0;

  static constexpr Fraction whole(int64_t number) { return {number * kOne}; }
  static constexpr Fraction percent(int64_t number) { return {number * (kOne / 100)}; }

  // Rounds down, and saturates instead of overflowing.
  constexpr int64_t of(int64_t amount) const {
    const __int128_t product = static_cast<__int128_t>(amount) * billionths / kOne;
    return product > INT64_MAX ? INT64_MAX : static_cast<int64_t>(product);
  }
  constexpr double to_double() const { return static_cast<double>(billionths) / kOne; }

  auto operator<=>(const Fraction&) const = default;
};

}  // namespace heddle
