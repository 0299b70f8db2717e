#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace heddle::engine {

// Records to look at again, each listed at most once. The last one added comes out first. A record
// must be taken off the list before it is removed from its table.
template <class Record>
class Worklist {
 public:
  bool empty() const { return records_.empty(); }

  [[gnu::always_inline]] void add(const Record& record) {
    const uint32_t index = record.key.index;
    if (index >= listed_.size()) [[unlikely]]
      make_room(index);
    if (!std::exchange(listed_[index].value, true)) records_.push_back(&record);
  }
  // True if it was listed.
  bool remove(const Record& record) {
    return record.key.index < listed_.size() &&
           std::exchange(listed_[record.key.index].value, false) &&
           std::erase(records_, &record) > 0;
  }
  // Null when empty.
  const Record* pop() {
    if (records_.empty()) return nullptr;
    const Record* record = records_.back();
    records_.pop_back();
    listed_[record->key.index].value = false;
    return record;
  }
  void clear() {
    records_.clear();
    listed_.clear();
  }

 private:
  struct Flag {
    bool value = false;  // A byte is faster to test than a bit of std::vector<bool>.
  };

  [[gnu::noinline]] void make_room(uint32_t index) { listed_.resize(index + 1); }

  std::vector<const Record*> records_;
  std::vector<Flag> listed_;
};

}  // namespace heddle::engine
