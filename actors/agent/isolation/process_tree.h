#pragma once

#include <set>
#include <string>

#include "actors/agent/supervisor/process_table.h"
#include "policies/model/time.h"

// Measures and kills a container as the tree of processes under its supervisor, for nodes without
// cgroups.
namespace heddle {

struct Consumption {
  int64_t memory_bytes = 0;  // Anonymous and shared memory, but not the page cache.
  Duration cpu{};            // Since it started.
};

// A page that several of the processes share counts once.
Consumption measure_tree(const ProcessTable& table, pid_t supervisor);

// Each is a pid with its start time, which stays unique when pids are reused.
using ProcessNames = std::set<std::pair<pid_t, uint64_t>>;

// How to recognize a container's processes after their supervisor has died, when they no longer
// form a tree.
struct OrphanMarks {
  std::string variable;  // NAME=VALUE, which they inherit and no other process has.
  pid_t session = 0;     // The supervisor's session id, or 0 if that number may have been reused.
  ProcessNames seen;
};

// Kills the processes that match `marks`, and their descendants, and adds them to `marks.seen`.
// False if there were none.
bool kill_orphans(OrphanMarks& marks);

}  // namespace heddle
