#pragma once

#include <atomic>
#include <cstddef>

namespace heddle {

// The memory that the large frames of many connections may take between them.
struct ByteBudget {
  const size_t most_bytes;
  std::atomic<size_t> bytes = 0;
};

// What one connection holds of a budget.
class ByteClaim {
 public:
  // Up to this much is outside the budget, so that large frames cannot crowd heartbeats out.
  static constexpr size_t kFreeBytes = size_t{64} << 10;

  explicit ByteClaim(ByteBudget& budget) : budget_(budget) {}
  ~ByteClaim() { shrink(bytes_); }
  ByteClaim(const ByteClaim&) = delete;
  ByteClaim& operator=(const ByteClaim&) = delete;

  size_t bytes() const { return bytes_; }
  // False, with no effect, if the budget lacks the room.
  [[nodiscard]] bool grow(size_t bytes);
  // The same for a reply, whose size is not its reader's fault: one may be larger than a budget
  // that is otherwise unused, and no connection adds to more than a quarter of the budget. One
  // that is no larger than its refusal would be always fits.
  [[nodiscard]] bool grow_for_reply(size_t bytes);
  void shrink(size_t bytes);

 private:
  bool grow_within(size_t bytes, size_t most_bytes);

  ByteBudget& budget_;
  size_t bytes_ = 0;
};

}  // namespace heddle
