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
  // A claim up to this size is not charged to the budget, so that large frames cannot crowd out
  // heartbeats.
  static constexpr size_t kFreeBytes = size_t{64} << 10;

  explicit ByteClaim(ByteBudget& budget) : budget_(budget) {}
  ~ByteClaim() { shrink(bytes_); }
  ByteClaim(const ByteClaim&) = delete;
  ByteClaim& operator=(const ByteClaim&) = delete;

  size_t bytes() const { return bytes_; }
  // False, with no effect, if the budget lacks the room.
  [[nodiscard]] bool grow(size_t bytes);
  // Like grow(), but more lenient, since a client does not choose a reply's size. A reply larger
  // than the whole budget fits if the budget is otherwise unused, and one no larger than a refusal
  // always fits. But a connection that holds over a quarter of the budget may add no more.
  [[nodiscard]] bool grow_for_reply(size_t bytes);
  void shrink(size_t bytes);

 private:
  bool grow_within(size_t bytes, size_t most_bytes);

  ByteBudget& budget_;
  size_t bytes_ = 0;
};

}  // namespace heddle
