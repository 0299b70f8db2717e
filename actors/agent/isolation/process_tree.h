#pragma once

#include <set>
#include <string>

#include "actors/agent/supervisor/process_table.h"
#include "policies/model/time.h"

// A container as a tree of processes under its supervisor, for nodes with no cgroup to ask.
namespace heddle {

struct Consumption {
  int64_t memory_bytes = 0;  // Anonymous and shared memory; files' pages can be dropped.
  Duration cpu{};            // Since it started.
};

// A page that several of the processes share counts once.
Consumption measure_tree(const ProcessTable& table, pid_t supervisor);

// A pid and its start time.
using ProcessNames = std::set<std::pair<pid_t, uint64_t>>;

// How to know a container's processes once the supervisor that held them together is gone.
struct OrphanMarks {
  std::string variable;  // NAME=VALUE, which they inherit and no other process has.
  pid_t session = 0;     // 0 if the number may have been reused.
  ProcessNames seen;
};

// Kills those processes and their descendants, adding them to `marks`. False if there were none.
bool kill_orphans(OrphanMarks& marks);

}  // namespace heddle
