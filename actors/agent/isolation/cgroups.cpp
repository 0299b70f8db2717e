#include "actors/agent/isolation/cgroups.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

#include "actors/agent/isolation/folder_tree.h"
#include "actors/agent/isolation/kernel_stats.h"
#include "actors/agent/supervisor/small_files.h"
#include "policies/config/keys/agent_keys.h"
#include "policies/model/input_error.h"
#include "policies/model/setting_text.h"
#include "policies/model/time.h"

namespace heddle {
namespace {

constexpr int64_t kHighestCpuWeight = 10'000;
constexpr int64_t kCpuPeriodMicros = 100'000;
// A cgroup that enables controllers for its children may hold no process itself. So the subtree's
// processes (the agent, or a unit that only holds the subtree open) move into this child.
constexpr std::string_view kAgentCgroup = "agent";

// systemd marks the cgroup of a unit that has Delegate=yes.
bool is_marked_delegated(const std::filesystem::path& group) {
  return std::ranges::any_of(std::array{"user.delegate", "trusted.delegate"}, [&](auto* name) {
    char value = 0;
    return getxattr(group.c_str(), name, &value, 1) == 1 && value == '1';
  });
}

// systemd's mark is not enough: if other processes are in the cgroup, it was delegated to a login
// session or a container runtime, not to this agent.
std::optional<std::filesystem::path> delegated_cgroup() {
  const auto own = own_cgroup();
  if (!own) return std::nullopt;
  if (own->filename() == kAgentCgroup && is_marked_delegated(own->parent_path())) {
    return own->parent_path();
  }
  const bool alone = read_small_file(*own / "cgroup.procs") == fmt::format("{}\n", getpid());
  return alone && is_marked_delegated(*own) ? own : std::nullopt;
}

void set_cgroup_file(const std::filesystem::path& file, const std::string& value) {
  if (!write_small_file(file, value)) throw_errno("cannot write", file);
}

void make_cgroup(const std::filesystem::path& group) {
  if (mkdir(group.c_str(), 0755) != 0 && errno != EEXIST) throw_errno("cannot create", group);
}

}  // namespace

Cgroups::Cgroups(CgroupSettings settings) : settings_(std::move(settings)) {
  std::string obstacle = fmt::format("{} is off", keys::kCgroup);
  try {
    if (settings_.subtree == "auto") {
      obstacle = "no cgroup v2 subtree was delegated to this agent";
      if (const auto subtree = delegated_cgroup()) take(*subtree);
    } else if (settings_.subtree != "off") {
      take(std::filesystem::canonical(settings_.subtree));
    }
  } catch (const std::runtime_error& error) {
    if (settings_.subtree != "auto") {
      throw InputError(
          fmt::format("cannot use {}: {}; name a delegated cgroup v2 folder, or auto or off",
                      keys::kCgroup, error.what()));
    }
    obstacle = error.what();
  }
  description_ =
      containers_.empty()
          ? fmt::format("Isolation is by polling each container's process tree, as {}.", obstacle)
          : fmt::format("Isolation is by cgroups, under {}.", containers_.string());
}

void Cgroups::take(const std::filesystem::path& subtree) {
  // Only the root of the whole hierarchy lacks this file.
  if (!std::filesystem::exists(subtree / "cgroup.type")) {
    throw std::runtime_error(subtree.string() + " is not a subtree of cgroup v2");
  }
  const std::set<std::string> controllers =
      absl::StrSplit(read_small_file(subtree / "cgroup.controllers"), absl::ByAnyChar(" \n"));
  if (!controllers.contains("cpu") || !controllers.contains("memory")) {
    throw std::runtime_error(subtree.string() + " lacks the cpu or the memory controller");
  }
  for (const std::string& pid : split_list(read_small_file(subtree / "cgroup.procs"), '\n')) {
    make_cgroup(subtree / kAgentCgroup);
    set_cgroup_file(subtree / kAgentCgroup / "cgroup.procs", pid);
  }
  const auto containers = subtree / "containers";
  set_cgroup_file(subtree / "cgroup.subtree_control", "+cpu +memory");
  make_cgroup(containers);
  set_cgroup_file(containers / "cgroup.subtree_control", "+cpu +memory");
  // Deliberately no memory.max over all containers together. A guaranteed container that hit it
  // would spin in the kernel, starve the opportunistic victim of the CPU that it needs to exit, and
  // be killed next.
  set_cgroup_file(containers / "memory.low", std::to_string(settings_.node_memory_mb << 20));
  containers_ = containers;
}

std::string Cgroups::create(const ContainerRecord& record) const {
  if (containers_.empty()) return {};
  const auto group = containers_ / record.name();
  make_cgroup(group);
  set_cgroup_file(group / "memory.oom.group", "1");
  if (settings_.limits_memory) {
    set_cgroup_file(group / "memory.max", std::to_string(record.size()[kMemory] << 20));
    write_small_file(group / "memory.swap.max", "0");  // Absent if the kernel does not count swap.
  }
  if (settings_.limits_cpu && record.size()[kVcores] > 0) {
    set_cgroup_file(
        group / "cpu.max",
        fmt::format("{} {}", record.size()[kVcores] * kCpuPeriodMicros, kCpuPeriodMicros));
  }
  set_shares(record);
  return group;
}

void Cgroups::promote(const ContainerRecord& record) const {
  if (!containers_.empty()) set_shares(record);
}

void Cgroups::hasten_exit(const ContainerRecord& record) const {
  if (containers_.empty()) return;
  write_small_file(containers_ / record.name() / "cpu.weight", std::to_string(kHighestCpuWeight));
}

void Cgroups::set_shares(const ContainerRecord& record) const {
  const auto group = containers_ / record.name();
  const int64_t weight = std::clamp<int64_t>(record.size()[kVcores] * 100, 100, kHighestCpuWeight);
  write_small_file(group / "cpu.weight", std::to_string(record.opportunistic() ? 1 : weight));
  write_small_file(group / "memory.low",
                   std::to_string(record.opportunistic() ? 0 : record.size()[kMemory] << 20));
}

std::optional<Consumption> Cgroups::measure(const ContainerRecord& record) const {
  if (containers_.empty()) return std::nullopt;
  const auto group = containers_ / record.name();
  const std::string memory = read_small_file(group / "memory.stat");
  if (memory.empty()) return std::nullopt;  // An agent with no cgroups started this container.
  return Consumption{number_after(memory, "anon ") + number_after(memory, "shmem "),
                     Duration(number_after(read_small_file(group / "cpu.stat"), "usage_usec "))};
}

// The exit status need not show SIGKILL: a parent that outlives the OOM killer's victim exits with
// a status of its own.
std::optional<OomKill> Cgroups::oom_kill(const ContainerRecord& record) const {
  if (containers_.empty()) return std::nullopt;
  const std::string events = read_small_file(containers_ / record.name() / "memory.events");
  if (events.empty()) return std::nullopt;
  if (number_after(events, "oom_kill ") == 0) return OomKill::none;
  return number_after(events, "oom ") > 0 ? OomKill::for_own_limit : OomKill::for_machine;
}

bool Cgroups::kill(const std::string& container) const {
  if (containers_.empty()) return false;
  const auto group = containers_ / container;
  return number_after(read_small_file(group / "cgroup.events"), "populated ") != 0 &&
         write_small_file(group / "cgroup.kill", "1");
}

void Cgroups::remove(const std::string& container) const {
  if (!containers_.empty()) rmdir((containers_ / container).c_str());
}

void Cgroups::remove_all_except(const std::set<std::string>& containers) const {
  if (containers_.empty()) return;
  for (const std::string& name : names_in(containers_)) {
    if (name.starts_with("container_") && !containers.contains(name)) remove(name);
  }
}

}  // namespace heddle
