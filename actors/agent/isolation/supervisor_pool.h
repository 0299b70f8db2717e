#pragma once

#include <chrono>
#include <deque>
#include <filesystem>

#include "actors/agent/isolation/supervisor_handle.h"
#include "actors/agent/supervisor/run_files.h"

namespace heddle {

// Gives each container a supervisor and a run folder. Making those costs more than a short program
// does, so it keeps them for a moment after a container has ended, for the next.
class SupervisorPool {
 public:
  static constexpr std::chrono::milliseconds kSpareTime{200};

  explicit SupervisorPool(std::filesystem::path program) : program_(std::move(program)) {}
  SupervisorPool(const SupervisorPool&) = delete;
  SupervisorPool& operator=(const SupervisorPool&) = delete;
  ~SupervisorPool() noexcept { drop_spares(); }

  // Creates the run folder, and has a supervisor run the program. Throws std::system_error.
  SupervisorHandle start(const std::filesystem::path& run_folder, RunSpec spec);
  // Call it for each handle that start() gave, once that is no longer alive. True if its
  // supervisor has become a spare.
  bool take_back(SupervisorHandle& handle);
  // Takes the run folder from its place. Its supervisor must be done with it.
  void take_back(const std::filesystem::path& run_folder);

  // While this holds, call drop_old_spares() every kSpareTime.
  bool has_spares() const { return !supervisors_.empty() || !folders_.empty(); }
  void drop_old_spares() { drop_spares_until(Clock::now() - kSpareTime); }
  void drop_spares() { drop_spares_until(Clock::time_point::max()); }

 private:
  using Clock = std::chrono::steady_clock;
  template <class Value>
  struct Spare {
    Value value;
    Clock::time_point since = Clock::now();
  };

  void make_run_folder(const std::filesystem::path& run_folder, bool has_follower);
  void drop_spares_until(Clock::time_point limit);

  const std::filesystem::path program_;
  // The oldest are first. The newest are reused, so that those that are not needed grow old.
  std::deque<Spare<SupervisorProcess>> supervisors_;
  std::deque<Spare<std::filesystem::path>> folders_;
  uint64_t folders_taken_ = 0;
};

}  // namespace heddle
