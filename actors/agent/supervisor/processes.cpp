#include "actors/agent/supervisor/processes.h"

#include <dirent.h>

#include <array>
#include <cstdlib>
#include <set>

#include "actors/agent/supervisor/small_files.h"

namespace heddle {
namespace {

// The kernel lists each child under the thread that forked it.
std::vector<pid_t> children_of(const ProcessInfo& parent) {
  const std::string tasks = process_file(parent.pid, "task/");
  std::vector<pid_t> children;
  for (const pid_t thread : parent.threads > 1 ? ids_in(tasks) : std::vector{parent.pid}) {
    const std::string list = read_small_file(tasks + std::to_string(thread) + "/children");
    const char* next = list.c_str();
    for (char* end = nullptr; const int64_t pid = std::strtol(next, &end, 10); next = end) {
      children.push_back(static_cast<pid_t>(pid));
    }
  }
  return children;
}

}  // namespace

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
                     .threads = field[20],
                     .start_ticks = static_cast<uint64_t>(field[22]),
                     .own_cpu_ticks = field[14] + field[15],
                     .reaped_cpu_ticks = field[16] + field[17]};
}

std::vector<pid_t> ids_in(const std::string& folder) {
  std::vector<pid_t> ids;
  DIR* const listing = opendir(folder.c_str());
  if (listing == nullptr) return ids;
  while (const dirent* entry = readdir(listing)) {
    const auto id = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    if (id > 0) ids.push_back(id);
  }
  closedir(listing);
  return ids;
}

std::vector<ProcessInfo> descendants_of(const ProcessInfo& root) {
  std::vector<ProcessInfo> found;
  std::set<pid_t> family{root.pid};
  const auto add = [&](const std::vector<pid_t>& children) {
    for (const pid_t pid : children) {
      const auto child = read_process(pid);
      // Since it was listed, its pid may have gone to a stranger.
      if (child && family.contains(child->parent) && family.insert(pid).second) {
        found.push_back(*child);
      }
    }
  };
  size_t next = 0;
  // The root is read twice, for the orphans that it adopts during the first walk.
  for (int walk = 0; walk < 2; ++walk) {
    add(children_of(root));
    for (; next < found.size(); ++next) add(children_of(found[next]));
  }
  return found;
}

std::vector<ProcessInfo> descendants_of(pid_t root) {
  const auto process = read_process(root);
  return process ? descendants_of(*process) : std::vector<ProcessInfo>();
}

std::string process_file(pid_t pid, const char* file) {
  return "/proc/" + std::to_string(pid) + "/" + file;
}

}  // namespace heddle
