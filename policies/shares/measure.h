#pragma once

#include <array>
#include <cmath>
#include <utility>

#include "policies/model/queue_plan.h"

// How amounts of several resource types are fitted, compared and rounded.
namespace heddle::engine {

// Far above any sum of amounts, and far enough from overflow to subtract one from.
inline constexpr int64_t kUnlimited = int64_t{1} << 61;
inline constexpr Resources kUnlimitedRoom = [] {
  Resources room;
  room.amounts.fill(kUnlimited);
  return room;
}();

// The first type of which `room` has too little, or kMaxResourceTypes. Types of which `need` has
// none are not checked, so room that is negative in one type still serves asks for the others.
template <class RoomIn>
constexpr size_t first_lacking_by(const Resources& need, RoomIn room_in) {
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    if (need[type] > 0 && need[type] > room_in(type)) return type;
  }
  return kMaxResourceTypes;
}

constexpr size_t first_lacking(const Resources& need, const Resources& room) {
  return first_lacking_by(need, [&](size_t type) { return room[type]; });
}

constexpr bool fits(const Resources& need, const Resources& room) {
  return first_lacking(need, room) == kMaxResourceTypes;
}

// What `room` lacks, by type.
constexpr Resources shortfall(const Resources& need, const Resources& room) {
  Resources lack;
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    if (need[type] > 0) lack[type] = std::max<int64_t>(need[type] - room[type], 0);
  }
  return lack;
}

// `size` times a `sign` of 1 or -1, with no multiplication.
[[gnu::always_inline]] constexpr Resources signed_amount(Resources size, int64_t sign) {
  if (sign > 0) return size;
  for (int64_t& amount : size.amounts) amount = -amount;
  return size;
}

constexpr bool overlap(const Resources& left, const Resources& right) {
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    if (left[type] > 0 && right[type] > 0) return true;
  }
  return false;
}

// The part of a size that has to fit.
constexpr Resources need_of(Calculator calculator, Resources size) {
  if (calculator == Calculator::memory_only) size[kVcores] = 0;
  return size;
}

// `limit` in memory, and unlimited in every other type.
constexpr Resources memory_alone(const Resources& limit) {
  Resources lifted = kUnlimitedRoom;
  lifted[kMemory] = limit[kMemory];
  return lifted;
}

// Rounds up, but ignores floating-point error, so that an exact product is not raised by 1.
inline Resources part_of(Resources amounts, double part) {
  constexpr double kRoundingSlack = 1e-4;
  for (int64_t& amount : amounts.amounts) {
    if (amount == 0) continue;
    const double product = std::ceil(static_cast<double>(amount) * part - kRoundingSlack);
    amount = static_cast<int64_t>(std::clamp(product, 0.0, double{kUnlimited}));
  }
  return amounts;
}

constexpr Resources scaled(Resources amounts, Fraction factor) {
  for (int64_t& amount : amounts.amounts) {
    if (amount == 0) continue;
    int64_t product = 0;
    const bool is_wide = __builtin_mul_overflow(amount, factor.billionths, &product);
    amount = is_wide ? std::min(factor.of(amount), kUnlimited) : product / Fraction::kOne;
  }
  return amounts;
}

// Steps are mostly powers of two, which need no division.
constexpr int64_t rounded_down(int64_t amount, int64_t step) {
  const bool by_mask = amount >= 0 && (step & (step - 1)) == 0;
  return amount - (by_mask ? amount & (step - 1) : amount % step);
}

constexpr Resources round_down(Resources amounts, const Resources& step) {
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    if (step[type] > 1) amounts[type] = rounded_down(amounts[type], step[type]);
  }
  return amounts;
}

constexpr Resources round_up(Resources amounts, const Resources& step) {
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    if (step[type] > 1) amounts[type] = rounded_down(amounts[type] + step[type] - 1, step[type]);
  }
  return amounts;
}

// Turns amounts into shares of one partition.
class Measure {
 public:
  // Shares that differ by less are equal but for rounding.
  static constexpr double kTolerance = 1e-13;

  Measure() = default;
  Measure(Calculator calculator, const Resources& size) : calculator_(calculator) {
    const Resources counted = need_of(calculator, size);
    for (size_t type = 0; type < kMaxResourceTypes; ++type) {
      if (counted[type] <= 0) continue;
      per_unit_[type] = 1.0 / static_cast<double>(counted[type]);
      width_ = type + 1;
    }
  }

  double share(const Resources& amounts, size_t type) const {
    return static_cast<double>(amounts[type]) * per_unit_[type];
  }
  // The largest share of any type that has to fit.
  double dominant_share(const Resources& amounts) const {
    double largest = 0;
    for (size_t type = 0; type < width_; ++type) largest = std::max(largest, share(amounts, type));
    return largest;
  }
  size_t dominant_type(const Resources& amounts) const {
    size_t dominant = kMemory;
    for (size_t type = 1; type < width_; ++type) {
      if (share(amounts, type) > share(amounts, dominant)) dominant = type;
    }
    return dominant;
  }
  // The share by the plan's calculator: of memory alone, or the dominant one.
  double share(const Resources& amounts) const {
    return calculator_ == Calculator::memory_only ? share(amounts, kMemory)
                                                  : dominant_share(amounts);
  }
  // share(left + right), but faster: it adds only the types that count in this partition.
  double share_of_sum(const Resources& left, const Resources& right) const {
    const size_t types = calculator_ == Calculator::memory_only ? 1 : width_;
    double largest = 0;
    for (size_t type = 0; type < types; ++type) {
      largest = std::max(largest, static_cast<double>(left[type] + right[type]) * per_unit_[type]);
    }
    return largest;
  }
  // Equal dominant shares are told apart by the next largest.
  bool exceeds(const Resources& left, const Resources& right) const {
    const double excess = share(left) - share(right);
    if (std::abs(excess) > kTolerance) return excess > 0;
    return calculator_ == Calculator::dominant && left != right &&
           descending(left) > descending(right);
  }
  Resources larger(const Resources& left, const Resources& right) const {
    return exceeds(right, left) ? right : left;
  }
  Resources smaller(const Resources& left, const Resources& right) const {
    return exceeds(left, right) ? right : left;
  }

 private:
  std::array<float, kMaxResourceTypes> descending(const Resources& amounts) const {
    std::array<float, kMaxResourceTypes> shares{};
    for (size_t type = 0; type < width_; ++type) {
      auto sinking = static_cast<float>(share(amounts, type));
      for (size_t place = 0; place < type; ++place) {
        sinking = std::min(sinking, std::exchange(shares[place], std::max(shares[place], sinking)));
      }
      shares[type] = sinking;
    }
    return shares;
  }

  Calculator calculator_ = Calculator::dominant;
  std::array<double, kMaxResourceTypes> per_unit_{};
  size_t width_ = 0;
};

}  // namespace heddle::engine
