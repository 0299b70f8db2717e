#include "actors/agent/isolation/kernel_stats.h"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <thread>

#include "actors/agent/supervisor/small_files.h"

namespace heddle {
namespace {

constexpr std::string_view kCgroupMount = "/sys/fs/cgroup";

// Empty if there is no such line.
std::string_view rest_of_line(std::string_view text, std::string_view start) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (line.starts_with(start)) return line.substr(start.size());
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  return {};
}

}  // namespace

int64_t number_after(std::string_view text, std::string_view name) {
  std::string_view rest = rest_of_line(text, name);
  rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(" \t")));
  int64_t number = 0;
  std::from_chars(rest.data(), rest.data() + rest.size(), number);
  return number;
}

std::optional<std::filesystem::path> own_cgroup() {
  const std::string memberships = read_small_file("/proc/self/cgroup");
  const std::string_view path = rest_of_line(memberships, "0::");
  if (path.empty() || path.starts_with("/..")) return std::nullopt;
  std::filesystem::path folder(kCgroupMount);
  if (path != "/") folder += path;
  std::error_code ignored;
  if (!std::filesystem::exists(folder / "cgroup.controllers", ignored)) return std::nullopt;
  return folder;
}

Resources detect_machine_size() {
  cpu_set_t allowed;
  Resources size;
  size[kMemory] = number_after(read_small_file("/proc/meminfo"), "MemTotal:") >> 10;
  size[kVcores] = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : int64_t{std::thread::hardware_concurrency()};
  for (auto group = own_cgroup().value_or(""); group.string().starts_with(kCgroupMount);
       group = group.parent_path()) {
    // "max" reads as 0.
    if (const int64_t bytes = number_after(read_small_file(group / "memory.max"), ""); bytes > 0) {
      size[kMemory] = std::min(size[kMemory], bytes >> 20);
    }
    const std::string cpu = read_small_file(group / "cpu.max");
    const int64_t quota = number_after(cpu, "");
    const int64_t period = number_after(cpu.substr(cpu.find(' ') + 1), "");
    if (quota > 0 && period > 0)
      size[kVcores] = std::min(size[kVcores], (quota + period - 1) / period);
  }
  return size;
}

MachineMemory machine_memory_in(std::string_view meminfo, std::string_view stalls) {
  return {.total_mb = number_after(meminfo, "MemTotal:") >> 10,
          .available_mb = number_after(meminfo, "MemAvailable:") >> 10,
          .stalled_percent = number_after(stalls, "full avg10=")};
}

}  // namespace heddle
