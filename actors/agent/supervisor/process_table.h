#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace heddle {

struct ProcessInfo {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t session = 0;
  bool dead = false;                 // Every thread has exited; it only waits to be reaped.
  bool forked_without_exec = false;  // So it may share its parent's memory outright.
  uint64_t start_ticks = 0;  // With the pid, this identifies a process even if pids are reused.
  int64_t own_cpu_ticks = 0;
  int64_t reaped_cpu_ticks = 0;
};

// The machine's processes, as /proc lists them at one moment.
class ProcessTable {
 public:
  ProcessTable();

  const std::map<pid_t, ProcessInfo>& processes() const { return processes_; }
  // Parents come before their children. The root is left out.
  std::vector<ProcessInfo> descendants(pid_t root) const;

 private:
  std::map<pid_t, ProcessInfo> processes_;
  std::multimap<pid_t, pid_t> children_;
};

// "/proc/PID/FILE"
std::string process_file(pid_t pid, const char* file);

}  // namespace heddle
