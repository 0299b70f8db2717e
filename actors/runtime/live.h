#pragma once

#include <atomic>
#include <memory>

namespace heddle {

// A handle on an immutable value that its one owner replaces from time to time. Any thread may read
// it, and copies of the handle see the same value.
template <class Value>
class Live {
 public:
  std::shared_ptr<const Value> get() const { return slot_->value.load(); }
  // Rises with each replacement, and is far cheaper to poll than get().
  uint64_t version() const { return slot_->version; }

 protected:
  struct Slot {
    std::atomic<std::shared_ptr<const Value>> value;
    std::atomic<uint64_t> version{1};
  };
  std::shared_ptr<Slot> slot_ = std::make_shared<Slot>();
};

// The owner's handle.
template <class Value>
class LiveSource : public Live<Value> {
 public:
  void publish(Value value) {
    this->slot_->value.store(std::make_shared<const Value>(std::move(value)));
    ++this->slot_->version;
  }
};

}  // namespace heddle
