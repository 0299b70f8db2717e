#include "actors/simulation/simulated_store.h"

#include <utility>

#include "actors/runtime/faults/fault_rules.h"

namespace heddle {

class SimulatedStore::Holder final : public StateBackend {
 public:
  explicit Holder(SimulatedStore& store) : store_(store), entries_(store.entries_) {}

  void commit(std::span<const StoreChange> changes) override {
    if (aware_at_ && store_.simulation_.now() < *aware_at_) {
      throw std::runtime_error(std::string(kInjectedStoreFailure));
    }
    if (aware_at_) throw Deposed("another manager has taken the store");
    entries_->commit(changes);
    store_.on_commit_(changes);
  }

  std::vector<StoredEntry> read(std::string_view prefix) override { return entries_->read(prefix); }

  void fence(Time aware_at) {
    aware_at_ = aware_at;
    const auto shared = std::exchange(entries_, make_memory_backend());
    for (const StoredEntry& entry : shared->read("")) {
      const auto* const bytes = reinterpret_cast<const unsigned char*>(entry.value.data());
      entries_->commit({{{entry.key, {{bytes, entry.value.size()}}}}});
    }
  }

 private:
  SimulatedStore& store_;
  std::shared_ptr<StateBackend> entries_;
  std::optional<Time> aware_at_;
};

std::shared_ptr<StateBackend> SimulatedStore::open(Duration unaware_for) {
  if (const auto last = holder_.lock()) last->fence(simulation_.now() + unaware_for);
  auto holder = std::make_shared<Holder>(*this);
  holder_ = holder;
  return holder;
}

}  // namespace heddle
