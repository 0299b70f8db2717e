#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace heddle {

struct ProcessInfo {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t session = 0;
  bool dead = false;                 // Every thread has exited; it only waits to be reaped.
  bool forked_without_exec = false;  // So it may share its parent's memory outright.
  int64_t threads = 0;
  uint64_t start_ticks = 0;  // With the pid, this identifies a process even if pids are reused.
  int64_t own_cpu_ticks = 0;
  int64_t reaped_cpu_ticks = 0;
};

std::optional<ProcessInfo> read_process(pid_t pid);

// The numbered entries of a folder in /proc.
std::vector<pid_t> ids_in(const std::string& folder);

// Parents come before their children. It reads only this tree's files in /proc, however many other
// processes the machine has.
std::vector<ProcessInfo> descendants_of(const ProcessInfo& root);
std::vector<ProcessInfo> descendants_of(pid_t root);

// "/proc/PID/FILE"
std::string process_file(pid_t pid, const char* file);

}  // namespace heddle
