#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "actors/bridge/bridge_settings.h"
#include "policies/config/keys/agent_keys.h"
#include "policies/config/keys/device_keys.h"
#include "policies/config/keys/health_keys.h"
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
  std::string home{keys::kContainerHome.by_default};
  bool java_has_modules = false;
  std::string forced_path;      // Goes before each container's PATH.
  bool shares_folders = false;  // With auxiliary services, through a group.
  Duration least_retry_interval = keys::kLeastRetryInterval.by_default;

  bool default_file_system_is_local = true;
  int64_t cache_bytes = keys::kCacheSizeMb.by_default << 20;
  int64_t downloads_per_application = keys::kDownloadsPerApplication.by_default;
  TreeLimits resource_limits{keys::kMaxResourceMb.by_default << 20,
                             keys::kMaxResourceEntries.by_default};
};

struct AuxiliarySettings {
  std::vector<std::string> names;
  std::string java_options;
  uint32_t site_checksum = 0;  // The services read any key, so they restart when one has changed.
};

struct AggregationSettings {
  bool enabled = false;
  Duration roll_interval{};  // Zero for none.
  std::optional<int64_t> most_pending_bytes;
};

struct ImageSettings {
  std::string obstacle = "this node runs no images";  // Empty if it does.
  std::string default_runtime;                        // Of a YARN container that names none.
  std::string default_image;
  bool always_pulls = false;
  std::string engine;
  std::vector<std::string> engine_environment;  // NAME=VALUE
  std::vector<std::string> trusted_registries;
  std::vector<std::string> allowed_networks;
  std::string default_network;
  std::vector<std::string> readable;  // What a container may ask to have mounted.
  std::vector<std::string> writable;
  std::vector<std::string> default_mounts;  // SOURCE:TARGET:MODE
  std::vector<std::string> default_memory_mounts;

  bool enabled() const { return obstacle.empty(); }
  bool is_podman() const { return engine.find("podman", engine.rfind('/') + 1) != engine.npos; }
};

struct GpuSettings {
  bool are_detected = false;
  std::string discovery_program;
  std::map<uint32_t, uint32_t> allowed;  // Each one's index, by its minor number. Empty for all.
  Duration interval = keys::kGpuInterval.by_default;
};

struct AccountSettings {
  enum class Mode { own, submitter, submitter_or_local_user, local_user };

  Mode mode = Mode::own;
  std::string local_user{keys::kLocalUser.by_default};
  int64_t least_uid = keys::kMinimumUid.by_default;
  std::vector<std::string> banned = keys::kBannedUsers.default_value();
  std::vector<std::string> allowed_system;  // Accounts that are allowed even below `least_uid`.

  bool switches() const { return mode != Mode::own; }
};

struct HealthScript {
  std::vector<std::string> command;
  Duration interval = keys::kHealthInterval.by_default;
  Duration timeout = keys::kHealthTimeout.by_default;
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
  uint16_t web_port = 0;
  bool has_gpus = false;
  // Anyone may read diagnostics, so they must not quote logs that have ACLs.
  bool logs_are_private = false;
  int64_t log_limit_bytes = keys::kLogMaxBytes.by_default;
  Duration log_retention = keys::kLogRetention.by_default;
  Duration kill_delay = keys::kKillDelay.by_default;
  CgroupSettings cgroups;
  HadoopSettings hadoop;
  BridgeSettings bridge;
  AuxiliarySettings auxiliary;
  AggregationSettings aggregation;
  ImageSettings images;
  GpuSettings gpus;
  AccountSettings accounts;
  HealthSettings health;
  LogMonitorSettings log_monitor;
  // The end of the log that matches this goes into a failed container's diagnostics.
  std::string error_log_pattern{keys::kErrorLogPattern.by_default};
  int64_t error_tail_bytes = keys::kErrorTailBytes.by_default;
  int64_t most_diagnostics_characters = keys::kContainerDiagnosticsSize.by_default;
};

}  // namespace heddle
