#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "actors/agent/container_record.h"
#include "actors/agent/isolation/process_tree.h"
#include "actors/agent/machine_settings.h"
#include "policies/node/container_limits.h"

namespace heddle {

// The cgroup v2 subtree that the agent was given, with a cgroup for each container. Without one,
// every call does nothing.
class Cgroups {
 public:
  // Throws InputError if the settings name a subtree that cannot be used.
  explicit Cgroups(CgroupSettings settings);

  // A sentence for the log on how containers are held to their requests, and why in that way.
  const std::string& description() const { return description_; }

  bool are_used() const { return !containers_.empty(); }

  // The new cgroup's folder, or empty. Throws std::system_error.
  std::string create(const ContainerRecord& record) const;
  void promote(const ContainerRecord& record) const;
  // Raises the container's CPU weight. Exiting takes CPU, and at an opportunistic container's
  // weight a victim would be slow to free its memory.
  void hasten_exit(const ContainerRecord& record) const;
  std::optional<Consumption> measure(const ContainerRecord& record) const;
  // nullopt if the container has no cgroup, so that it cannot be known.
  std::optional<OomKill> oom_kill(const ContainerRecord& record) const;
  // False if nothing was left to kill.
  bool kill(const std::string& container) const;
  void remove(const std::string& container) const;
  void remove_all_except(const std::set<std::string>& containers) const;

 private:
  void take(const std::filesystem::path& subtree);
  void set_shares(const ContainerRecord& record) const;

  const CgroupSettings settings_;
  std::filesystem::path containers_;  // Empty without a subtree.
  std::string description_;
};

}  // namespace heddle
