#pragma once

#include "actors/agent/container_record.h"
#include "actors/agent/isolation/process_tree.h"
#include "actors/agent/machine_settings.h"

namespace heddle {

// The cgroup v2 subtree that the agent was given, with a cgroup for each container. Without one,
// every call does nothing.
class Cgroups {
 public:
  // Throws InputError if the settings name a subtree that cannot be used.
  explicit Cgroups(CgroupSettings settings);

  // A sentence for the log on how containers are held to their requests, and why in that way.
  const std::string& description() const { return description_; }

  // The new cgroup's folder, or empty. Throws std::system_error.
  std::string create(const ContainerRecord& record) const;
  void promote(const ContainerRecord& record) const;
  // Raises the container's CPU weight. Exiting takes CPU, and at an opportunistic container's
  // weight a victim would be slow to free its memory.
  void hasten_exit(const ContainerRecord& record) const;
  std::optional<Consumption> measure(const ContainerRecord& record) const;
  // How many of its processes the kernel has killed for memory, if that is known.
  std::optional<int64_t> oom_kills(const ContainerRecord& record) const;
  // Rewrites a failure's diagnostics, and perhaps its status, if the OOM killer was the cause.
  void explain(const ContainerRecord& record, ProgramEnd& end) const;
  // False if nothing was left to kill.
  bool kill(const std::string& container) const;
  void remove(const std::string& container) const;
  void remove_all_except(const std::set<std::string>& containers) const;

 private:
  void take(const std::filesystem::path& subtree);
  std::string memory_events(const ContainerRecord& record) const;
  void set_shares(const ContainerRecord& record) const;

  const CgroupSettings settings_;
  std::filesystem::path containers_;  // Empty without a subtree.
  std::string description_;
};

}  // namespace heddle
