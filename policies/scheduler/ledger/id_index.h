#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "policies/model/ids.h"
#include "policies/model/prefetch.h"
#include "policies/scheduler/structures/table.h"

namespace heddle::engine {

// Finds a table's records by their member `ContainerId id`. Ids are issued in sequence and most
// containers are young, so an id's low bits are its place in a ring, and adding one reads no cold
// memory. A record that is still there when the ring comes round moves to a hash map.
template <class Record>
class IdIndex {
 public:
  explicit IdIndex(const Table<Record>& table) : table_(table) {}

  // Null if there is none.
  const Record* find(ContainerId id) const {
    const uint32_t index = ring_[place_of(id)];
    if (index != kVacant && table_[index].id == id) return &table_[index];
    const auto found = lapped_.find(id);
    return found != lapped_.end() ? &table_[found->second] : nullptr;
  }

  void add(const Record& record) {
    constexpr uint64_t kLookAhead = 8;
    if (2 * table_.size() > ring_.size()) [[unlikely]]
      grow();
    enter(record);
    const uint32_t soon_lapped = ring_[place_of({record.id.value + kLookAhead})];
    if (soon_lapped != kVacant) __builtin_prefetch(&table_[soon_lapped].id);
  }

  void remove(const Record& record) {
    uint32_t& index = ring_[place_of(record.id)];
    if (index == record.key.index) {
      index = kVacant;
    } else {
      lapped_.erase(record.id);
    }
  }

  // The two steps of find(), ahead of time.
  [[gnu::always_inline]] void prefetch_place(ContainerId id) const {
    __builtin_prefetch(&ring_[place_of(id)]);
  }
  [[gnu::always_inline]] void prefetch_record(ContainerId id) const {
    const uint32_t index = ring_[place_of(id)];
    if (index != kVacant) prefetch(&table_[index], &table_[index] + 1);
  }

 private:
  static constexpr uint32_t kVacant = UINT32_MAX;

  size_t place_of(ContainerId id) const { return id.value & (ring_.size() - 1); }

  void enter(const Record& record) {
    const uint32_t lapped = std::exchange(ring_[place_of(record.id)], record.key.index);
    if (lapped != kVacant) lapped_.emplace(table_[lapped].id, lapped);
  }

  [[gnu::noinline]] void grow() {
    for (const uint32_t index : std::exchange(ring_, std::vector(2 * ring_.size(), kVacant))) {
      if (index != kVacant) enter(table_[index]);
    }
  }

  const Table<Record>& table_;
  std::vector<uint32_t> ring_ = std::vector(64, kVacant);  // Its size is a power of two.
  absl::flat_hash_map<ContainerId, uint32_t> lapped_;
};

}  // namespace heddle::engine
