#include "actors/net/sockets/byte_budget.h"

#include <algorithm>
#include <cstdint>

namespace heddle {
namespace {

constexpr size_t kRefusalBytes = 512;

size_t charge_for(size_t bytes) { return bytes > ByteClaim::kFreeBytes ? bytes : 0; }

}  // namespace

bool ByteClaim::grow(size_t bytes) { return grow_within(bytes, budget_.most_bytes); }

bool ByteClaim::grow_for_reply(size_t bytes) {
  if (bytes <= kRefusalBytes) return grow_within(bytes, SIZE_MAX);
  return charge_for(bytes_) <= budget_.most_bytes / 4 &&
         grow_within(bytes, std::max(budget_.most_bytes, bytes_ + bytes));
}

bool ByteClaim::grow_within(size_t bytes, size_t most_bytes) {
  const size_t more = charge_for(bytes_ + bytes) - charge_for(bytes_);
  if (more > 0 && (budget_.bytes += more) > most_bytes) {
    budget_.bytes -= more;
    return false;
  }
  bytes_ += bytes;
  return true;
}

void ByteClaim::shrink(size_t bytes) {
  const size_t left = bytes_ - std::min(bytes, bytes_);
  if (const size_t less = charge_for(bytes_) - charge_for(left)) budget_.bytes -= less;
  bytes_ = left;
}

}  // namespace heddle
