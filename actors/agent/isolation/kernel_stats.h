#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "policies/model/resources.h"
#include "policies/node/memory_pressure.h"

// What /proc and cgroups say of the machine as a whole.
namespace heddle {

// The number on the line that starts with `name`, as in /proc/meminfo or memory.stat; else 0.
int64_t number_after(std::string_view text, std::string_view name);

// The folder of this process's cgroup, if cgroup v2 is mounted in the usual place.
std::optional<std::filesystem::path> own_cgroup();

// What this process may use: the machine, within its affinity mask and its cgroups' limits.
Resources detect_machine_size();

// From the texts of /proc/meminfo and /proc/pressure/memory.
MachineMemory machine_memory_in(std::string_view meminfo, std::string_view stalls);

}  // namespace heddle
