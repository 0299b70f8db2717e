#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace heddle::bench {

// The least that a scheduler could do, as a yardstick for the core: a heap of leaves by use, a
// heap of applications in each, and rotating first fit, over three resources and with no limits.
class BareLoop {
 public:
  using Amounts = std::array<int64_t, 3>;
  struct Placed {
    uint32_t application = 0;
    uint32_t node = 0;
  };

  BareLoop(size_t nodes, const Amounts& capacity, size_t leaves, size_t applications,
           const Amounts& size)
      : size_(size),
        free_(nodes, capacity),
        leaves_(leaves),
        applications_(leaves, Heap(applications / leaves)) {}

  // Some node must have room.
  Placed place() {
    const uint32_t leaf = leaves_.first();
    const uint32_t member = applications_[leaf].first();
    do {
      cursor_ = cursor_ + 1 < free_.size() ? cursor_ + 1 : 0;
    } while (!fits_on(free_[cursor_]));
    const Placed placed{static_cast<uint32_t>(member * applications_.size() + leaf), cursor_};
    post(placed, 1);
    return placed;
  }
  void release(const Placed& placed) { post(placed, -1); }

 private:
  // A binary heap of members by use, in which any member's use can change.
  class Heap {
   public:
    explicit Heap(size_t members) : use_(members), order_(members), place_(members) {
      for (uint32_t member = 0; member < members; ++member)
        order_[member] = place_[member] = member;
    }
    uint32_t first() const { return order_.front(); }
    void add(uint32_t member, int64_t amount) {
      const int64_t use = use_[member] += amount;
      size_t at = place_[member];
      for (; at > 0 && use < use_[order_[(at - 1) / 2]]; at = (at - 1) / 2)
        put(order_[(at - 1) / 2], at);
      for (size_t child = 2 * at + 1; child < order_.size(); at = child, child = 2 * at + 1) {
        if (child + 1 < order_.size() && use_[order_[child + 1]] < use_[order_[child]]) ++child;
        if (use <= use_[order_[child]]) break;
        put(order_[child], at);
      }
      put(member, at);
    }

   private:
    void put(uint32_t member, size_t at) {
      order_[at] = member;
      place_[member] = static_cast<uint32_t>(at);
    }

    std::vector<int64_t> use_;
    std::vector<uint32_t> order_;
    std::vector<uint32_t> place_;
  };

  bool fits_on(const Amounts& room) const {
    return size_[0] <= room[0] && size_[1] <= room[1] && size_[2] <= room[2];
  }
  void post(const Placed& placed, int64_t sign) {
    for (size_t type = 0; type < size_.size(); ++type)
      free_[placed.node][type] -= sign * size_[type];
    const auto leaf = static_cast<uint32_t>(placed.application % applications_.size());
    leaves_.add(leaf, sign * size_[0]);
    applications_[leaf].add(placed.application / applications_.size(), sign * size_[0]);
  }

  Amounts size_;
  std::vector<Amounts> free_;
  Heap leaves_;
  std::vector<Heap> applications_;
  uint32_t cursor_ = 0;
};

}  // namespace heddle::bench
