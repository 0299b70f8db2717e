#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "actors/agent/supervisor/processes.h"
#include "policies/model/time.h"

// Measures and kills a container as the tree of processes under its supervisor, for nodes without
// cgroups.
namespace heddle {

struct Consumption {
  int64_t memory_bytes = 0;  // Anonymous and shared memory, but not the page cache.
  Duration cpu{};            // Since it started.
};

struct MeasuredTree {
  Consumption used;  // A page that several of the processes share counts once.
  std::vector<ProcessInfo> processes;
};
MeasuredTree measure_tree(pid_t supervisor);

enum class Recipients { program, program_and_its_group };
void signal_program(pid_t supervisor, int signal, Recipients recipients);

Duration from_clock_ticks(int64_t ticks);

inline constexpr std::string_view kRunMarker = "HEDDLE_RUN=";

// Each is a pid with its start time, which stays unique when pids are reused.
using ProcessNames = std::set<std::pair<pid_t, uint64_t>>;

// How to recognize a container's processes after their supervisor has died, when they no longer
// form a tree.
struct OrphanMarks {
  std::string variable;  // kRunMarker with a value, which they inherit and no other process has.
  pid_t session = 0;     // The supervisor's session id, or 0 if that number may have been reused.
  ProcessNames seen;
};

// One search of the machine's processes, which serves any number of containers. It reads /proc when
// it is first used.
class OrphanSearch {
 public:
  // Kills the processes that match `marks`, and their descendants, and adds them to `marks.seen`.
  // False if there were none.
  bool kill(OrphanMarks& marks);

 private:
  void read_processes();

  std::map<pid_t, ProcessNames> by_session_;
  std::map<std::string, ProcessNames> by_variable_;
  bool has_read_ = false;
};

}  // namespace heddle
