#pragma once

#include <functional>

#include "actors/manager/store/state_backend.h"
#include "actors/runtime/simulated/simulation.h"

namespace heddle {

// One store for all of a simulation's managers, which only the last to open it can change.
class SimulatedStore {
 public:
  using OnCommit = std::function<void(std::span<const StoreChange> changes)>;

  SimulatedStore(Simulation& simulation, OnCommit on_commit)
      : simulation_(simulation), on_commit_(std::move(on_commit)) {}

  // Fences the previous holder, whose reads then see the store as of this moment. For `unaware_for`
  // its commits fail as if it were cut off, and after that they throw Deposed.
  std::shared_ptr<StateBackend> open(Duration unaware_for = {});
  std::vector<StoredEntry> read(std::string_view prefix) const { return entries_->read(prefix); }

 private:
  class Holder;

  Simulation& simulation_;
  OnCommit on_commit_;
  std::shared_ptr<StateBackend> entries_ = make_memory_backend();
  std::weak_ptr<Holder> holder_;
};

}  // namespace heddle
