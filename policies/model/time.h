#pragma once

#include <chrono>
#include <optional>

namespace heddle {

using Duration = std::chrono::microseconds;

// Counted from the Unix epoch. It always comes in as an argument; no policy reads a clock.
using Time = std::chrono::time_point<std::chrono::system_clock, Duration>;

constexpr int64_t to_micros(Time time) { return time.time_since_epoch().count(); }
constexpr Time time_from_micros(int64_t micros) { return Time{Duration{micros}}; }
// Records and messages write an absent time as 0.
constexpr std::optional<Time> time_unless_zero(int64_t micros) {
  return micros == 0 ? std::nullopt : std::optional(time_from_micros(micros));
}
constexpr double to_seconds(Duration span) { return static_cast<double>(span.count()) / 1e6; }

}  // namespace heddle
