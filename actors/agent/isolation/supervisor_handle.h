#pragma once

#include <kj/io.h>

#include <filesystem>

#include "actors/agent/isolation/process_tree.h"
#include "actors/agent/supervisor/process_table.h"
#include "actors/agent/supervisor/run_files.h"

namespace heddle {

// An agent's handle on a supervisor, which it or an earlier agent started. Destroying the handle
// leaves the supervisor running.
class SupervisorHandle {
 public:
  // Creates the run folder and starts the supervisor in it. Throws std::system_error.
  static SupervisorHandle spawn(const std::filesystem::path& program,
                                const std::filesystem::path& run_folder, RunSpec spec);
  explicit SupervisorHandle(std::filesystem::path run_folder);

  // Becomes readable when the status changes or the supervisor ends.
  int descriptor() const { return events_.get(); }
  // Also drains descriptor(). Once this is false, the status is final.
  bool is_alive();
  RunStatus status();
  bool has_seen_damage() const { return has_seen_damage_; }
  void order(StopSignal order) const;
  // Kills what a supervisor that died has left behind. False if there was nothing.
  bool kill_orphans();
  void note_processes(const std::vector<ProcessInfo>& tree);

 private:
  std::filesystem::path folder_;
  kj::AutoCloseFd events_;
  pid_t child_ = 0;
  bool seen_alive_ = false;
  bool has_seen_damage_ = false;
  OrphanMarks marks_;
};

// Whether a supervisor that has ended may have died before it could kill its container's processes.
bool may_have_left_processes(const RunStatus& last);

// Tells the supervisor how far a follower has read. Does nothing if the program has ended, or has
// no follower.
void tell_of_follower(const std::filesystem::path& run_folder, const FollowerNote& note);

// Stops the containers of an agent that is not running, and waits a bounded time for that. The next
// agent reports them as aborted. Returns how many are left.
size_t stop_containers_in(const std::vector<std::filesystem::path>& runs_folders);

}  // namespace heddle
