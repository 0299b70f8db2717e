#pragma once

#include <kj/io.h>

#include <filesystem>
#include <optional>
#include <vector>

#include "actors/agent/isolation/process_tree.h"
#include "actors/agent/supervisor/processes.h"
#include "actors/agent/supervisor/run_files.h"

namespace heddle {

// A supervisor that is this agent's child.
struct SupervisorProcess {
  pid_t pid = 0;
  kj::AutoCloseFd channel;
  Duration earlier_cpu{};  // What its earlier containers took.
};

// An agent's handle on a container's supervisor, which it or an earlier agent started. Destroying
// the handle leaves the container running.
class SupervisorHandle {
 public:
  explicit SupervisorHandle(std::filesystem::path run_folder);

  // Notes that this child has been given the run folder.
  void attach(SupervisorProcess child);
  // The child, if it has finished with the container and waits for another.
  std::optional<SupervisorProcess> take_idle();

  // Becomes readable when the status changes or the supervisor is done.
  int descriptor() const { return events_.get(); }
  // Also drains descriptor(). Once this is false, the status is final.
  bool is_alive();
  RunStatus status();
  bool has_seen_damage() const { return has_seen_damage_; }
  void order(StopSignal order) const;
  void tell_of_follower(const FollowerNote& note) const;
  // Kills what a supervisor that died has left behind. False if there was nothing.
  bool kill_orphans(OrphanSearch& search);
  // Of the tree below the supervisor, whose pid this is.
  Consumption measure(pid_t supervisor);

 private:
  std::filesystem::path folder_;
  kj::AutoCloseFd events_;
  std::optional<SupervisorProcess> child_;
  std::optional<SupervisorProcess> idle_;
  bool seen_alive_ = false;
  bool has_seen_damage_ = false;
  OrphanMarks marks_;
};

// Whether a supervisor that has ended may have died before it could kill its container's processes.
bool may_have_left_processes(const RunStatus& last);

// A variable that marks the processes of this container alone.
std::string run_marker(const std::filesystem::path& run_folder);

// Stops the containers of an agent that is not running, and waits a bounded time for that. The next
// agent reports them as aborted. Returns how many are left.
size_t stop_containers_in(const std::vector<std::filesystem::path>& runs_folders);

}  // namespace heddle
