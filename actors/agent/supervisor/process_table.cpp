#include "actors/agent/supervisor/process_table.h"

#include <dirent.h>

#include <array>
#include <cstdlib>
#include <optional>

#include "actors/agent/supervisor/small_files.h"

namespace heddle {
namespace {

std::optional<ProcessInfo> read_process(pid_t pid) {
  const std::string stat = read_small_file(process_file(pid, "stat"));
  // Search from the end, since the command's name may hold anything, even spaces and brackets.
  const size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos || name_end + 3 > stat.size()) return std::nullopt;

  std::array<int64_t, 23> field{};  // Numbered as in proc(5).
  const char* next = stat.c_str() + name_end + 3;
  for (size_t number = 4; number < field.size(); ++number) {
    char* end = nullptr;
    field[number] = std::strtoll(next, &end, 10);
    next = end;
  }
  constexpr int64_t kForkNoExecFlag = 0x40;
  return ProcessInfo{.pid = pid,
                     .parent = static_cast<pid_t>(field[4]),
                     .session = static_cast<pid_t>(field[6]),
                     .dead = stat[name_end + 2] == 'Z' && field[20] <= 1,
                     .forked_without_exec = (field[9] & kForkNoExecFlag) != 0,
                     .start_ticks = static_cast<uint64_t>(field[22]),
                     .own_cpu_ticks = field[14] + field[15],
                     .reaped_cpu_ticks = field[16] + field[17]};
}

}  // namespace

ProcessTable::ProcessTable() {
  DIR* const proc = opendir("/proc");
  if (proc == nullptr) return;
  while (const dirent* entry = readdir(proc)) {
    const auto pid = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    if (pid <= 0) continue;
    if (const auto process = read_process(pid)) {
      processes_.emplace(pid, *process);
      children_.emplace(process->parent, pid);
    }
  }
  closedir(proc);
}

std::vector<ProcessInfo> ProcessTable::descendants(pid_t root) const {
  std::vector<ProcessInfo> found;
  const auto add_children = [&](pid_t parent) {
    for (auto [child, end] = children_.equal_range(parent); child != end; ++child) {
      if (child->second != root) found.push_back(processes_.at(child->second));
    }
  };
  add_children(root);
  for (size_t next = 0; next < found.size(); ++next) add_children(found[next].pid);
  return found;
}

std::string process_file(pid_t pid, const char* file) {
  return "/proc/" + std::to_string(pid) + "/" + file;
}

}  // namespace heddle
