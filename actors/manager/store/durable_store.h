#pragma once

#include <filesystem>
#include <functional>

#include "actors/manager/store/state_backend.h"

namespace heddle {

// All that a store holds.
struct StoreContents {
  uint32_t format = 0;
  std::vector<StoredEntry> entries;
};

// A backend whose data outlives a release of Heddle, and so has a format version.
class DurableStore : public StateBackend {
 public:
  // For messages: "the store /var/lib/heddle/manager/heddle.sqlite".
  virtual std::string name() const = 0;
  virtual uint32_t format() const = 0;
  // True if nothing has ever been committed, in which case a missing checksum seal is not damage.
  virtual bool is_new() const { return false; }
  // Every entry as of one moment, in order of key.
  virtual void scan(const std::function<void(const StoredEntry&)>& visit) = 0;
  // All or nothing, and durable on return.
  virtual void replace(const StoreContents& contents) = 0;
};

inline StoreContents contents_of(DurableStore& store) {
  StoreContents contents{.format = store.format()};
  store.scan([&](const StoredEntry& entry) { contents.entries.push_back(entry); });
  return contents;
}

}  // namespace heddle
