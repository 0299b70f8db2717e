#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "messages/message.h"

namespace heddle {

struct StoredEntry {
  std::string key;
  std::string value;

  std::span<const unsigned char> bytes() const {
    return {reinterpret_cast<const unsigned char*>(value.data()), value.size()};
  }

  template <class Record>
  Message record() const {
    return Message::from_bytes(kType<Record>, bytes());
  }
};

struct StoreChange {
  std::string key;
  // Absent: erase every key that begins with `key`. The bytes are the caller's.
  std::optional<std::span<const unsigned char>> value;
};

// Thrown when another manager leads, or may. Nothing more can be committed, and the outcome of the
// last commit is unknown.
class Deposed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A durable ordered map. Calls block, come from one thread at a time, and throw on failure.
class StateBackend {
 public:
  virtual ~StateBackend() = default;
  // All or nothing, and durable on return.
  virtual void commit(std::span<const StoreChange> changes) = 0;
  // In order of key.
  virtual std::vector<StoredEntry> read(std::string_view prefix) = 0;
};

// A simulated disk.
std::unique_ptr<StateBackend> make_memory_backend();

}  // namespace heddle
