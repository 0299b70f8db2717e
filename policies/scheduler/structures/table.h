#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

// Each part of the scheduler keeps its records in a Table, and hands them out as const, so that
// only its own methods can change them. Another part keeps what it knows of a record in a
// SideTable.

namespace heddle::engine {

// Identifies a record. Its index is used again once it is removed, but with a new generation.
struct Key {
  uint32_t index = 0;
  uint32_t generation = 0;  // 0 where there is no record.
};

// Records with small indexes and fixed addresses. A Record has a member `Key key`.
template <class Record>
class Table {
 public:
  Table() = default;
  Table(const Table&) = delete;
  ~Table() {
    for (const uint32_t index : vacant_) set_readable(at(index), true);
  }

  size_t size() const { return end_ - vacant_.size(); }
  const Record& operator[](uint32_t index) const { return at(index); }
  Record& edit(const Record& record) { return const_cast<Record&>(record); }

  // A record with default values.
  Record& add() {
    uint32_t index = end_;
    if (!vacant_.empty()) {
      index = vacant_.back();
      vacant_.pop_back();
    } else if (end_++ % kChunkSize == 0) {
      chunks_.push_back(std::make_unique<Chunk>());
    }
    Record& record = at(index);
    set_readable(record, true);
    if (++generation_ == 0) ++generation_;
    record.key = {index, generation_};
    return record;
  }

  void remove(const Record& record) {
    vacant_.push_back(record.key.index);
    Record* place = &edit(record);
    std::destroy_at(place);
    set_readable(*new (place) Record, false);
  }

  void clear() {
    for (const uint32_t index : vacant_) set_readable(at(index), true);
    chunks_.clear();
    vacant_.clear();
    end_ = 0;
  }

 private:
  static constexpr uint32_t kChunkSize = 32;
  using Chunk = std::array<Record, kChunkSize>;

  Record& at(uint32_t index) const { return (*chunks_[index / kChunkSize])[index % kChunkSize]; }

  // Lets the address sanitizer catch the use of a removed record.
  static void set_readable([[maybe_unused]] const Record& record, [[maybe_unused]] bool readable) {
#ifdef __SANITIZE_ADDRESS__
    (readable ? __asan_unpoison_memory_region : __asan_poison_memory_region)(&record,
                                                                             sizeof(Record));
#endif
  }

  std::vector<std::unique_ptr<Chunk>> chunks_;
  std::vector<uint32_t> vacant_;
  uint32_t end_ = 0;
  uint32_t generation_ = 0;
};

// A State for each record of another part's table. A new record starts with the default State, so
// the owner of this table need not hear of records that come and go.
template <class State>
class SideTable {
 public:
  const State& operator[](Key key) const {
    const bool is_known = key.index < end_ && slots_[key.index].generation == key.generation;
    return is_known ? slots_[key.index].state : kDefault;
  }

  // The first call for a record may move the states of the others.
  State& edit(Key key) {
    if (key.index >= end_ || slots_[key.index].generation != key.generation) [[unlikely]]
      start(key);
    return slots_[key.index].state;
  }

  // For the hot path: the state of a record that edit() is known to have been called for.
  State& existing(uint32_t index) { return slots_[index].state; }
  const State& existing(uint32_t index) const { return slots_[index].state; }

 private:
  struct Slot {
    uint32_t generation = 0;
    State state{};
  };

  [[gnu::noinline]] void start(Key key) {
    if (key.index >= end_) slots_.resize(end_ = key.index + 1);
    std::destroy_at(&slots_[key.index]);
    std::construct_at(&slots_[key.index])->generation = key.generation;
  }

  static inline const State kDefault{};
  std::vector<Slot> slots_;
  uint32_t end_ = 0;  // The size of `slots_`, which takes a division to work out.
};

}  // namespace heddle::engine
