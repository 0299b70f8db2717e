#include <map>

#include "actors/manager/store/state_backend.h"

namespace heddle {
namespace {

class MemoryBackend final : public StateBackend {
 public:
  void commit(std::span<const StoreChange> changes) override {
    for (const auto& [key, value] : changes) {
      if (value) {
        entries_[key].assign(value->begin(), value->end());
        continue;
      }
      auto entry = entries_.lower_bound(key);
      while (entry != entries_.end() && entry->first.starts_with(key))
        entry = entries_.erase(entry);
    }
  }

  std::vector<StoredEntry> read(std::string_view prefix) override {
    std::vector<StoredEntry> found;
    for (auto entry = entries_.lower_bound(prefix);
         entry != entries_.end() && entry->first.starts_with(prefix); ++entry) {
      found.push_back({entry->first, entry->second});
    }
    return found;
  }

 private:
  std::map<std::string, std::string, std::less<>> entries_;
};

}  // namespace

std::unique_ptr<StateBackend> make_memory_backend() { return std::make_unique<MemoryBackend>(); }

}  // namespace heddle
