#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "policies/model/time.h"
#include "policies/node/settings.h"

namespace heddle {

struct CgroupSettings {
  // "auto" for the agent's own cgroup if systemd delegated it, "off", or a cgroup's folder.
  std::string subtree = "off";
  int64_t node_memory_mb = 0;
  bool limits_memory = true;
  bool limits_cpu = false;
};

struct TreeLimits {
  int64_t bytes = 0;
  int64_t entries = 0;
  std::string remedy;  // Appended to the error for a tree that exceeds the limits.
};

using Variables = std::vector<std::pair<std::string, std::string>>;

struct HadoopSettings {
  Variables inherited;  // From the agent's environment. A container's own values override them.
  Variables imposed;    // From yarn.nodemanager.admin-env. Appended to a container's own values.
  std::string home = "/home/";
  bool java_has_modules = false;
  std::string forced_path;      // Goes before each container's PATH.
  std::string default_runtime;  // Of a container that names none.

  std::string command = "hadoop";
  std::vector<std::string> command_environment;  // NAME=VALUE
  bool default_file_system_is_local = true;
  int64_t cache_bytes = int64_t{10} << 30;
  int64_t downloads_per_application = 4;
  TreeLimits resource_limits{int64_t{32} << 30, 1'000'000};
};

struct AccountSettings {
  enum class Mode { own, submitter, submitter_or_local_user, local_user };

  Mode mode = Mode::own;
  std::string local_user = "nobody";
  int64_t least_uid = 1000;
  std::vector<std::string> banned{"yarn", "mapred", "hdfs", "bin"};
  std::vector<std::string> allowed_system;  // Accounts that are allowed even below `least_uid`.

  bool switches() const { return mode != Mode::own; }
};

struct HealthScript {
  std::vector<std::string> command;
  Duration interval = std::chrono::minutes(10);
  Duration timeout = std::chrono::minutes(20);
};

struct HealthSettings {
  DiskCheckSettings disks;
  std::vector<HealthScript> scripts;
  bool scripts_run_first = false;  // The node does not join until each has run.
};

struct MachineSettings {
  std::string node;
  // The agent keeps to a subfolder of its own in each of these, so they may be shared with YARN.
  std::filesystem::path recovery_folder;
  std::vector<std::filesystem::path> local_folders;
  std::vector<std::filesystem::path> log_folders;

  std::filesystem::path supervisor;
  bool has_gpus = false;
  // Anyone may read diagnostics, so they must not quote logs that have ACLs.
  bool logs_are_private = false;
  int64_t log_limit_bytes = int64_t{128} << 20;
  Duration log_retention = std::chrono::hours(3);
  Duration kill_delay = std::chrono::milliseconds(250);
  CgroupSettings cgroups;
  HadoopSettings hadoop;
  AccountSettings accounts;
  HealthSettings health;
  LogMonitorSettings log_monitor;
  // The end of the log that matches this goes into a failed container's diagnostics.
  std::string error_log_pattern = "{*stderr*,*STDERR*,*.err}";
  int64_t error_tail_bytes = 4096;
  int64_t most_diagnostics_characters = 10'000;
};

}  // namespace heddle
