#pragma once

#include <string_view>

// The keys that several parts of the agent read, or name in their errors.
namespace heddle {

namespace agent_key {
inline constexpr std::string_view kAddress = "yarn.nodemanager.address";
inline constexpr std::string_view kHostname = "yarn.nodemanager.hostname";
inline constexpr std::string_view kBindHost = "yarn.nodemanager.bind-host";
inline constexpr std::string_view kRecoveryFolder = "yarn.nodemanager.recovery.dir";
inline constexpr std::string_view kLocalFolders = "yarn.nodemanager.local-dirs";
inline constexpr std::string_view kLogFolders = "yarn.nodemanager.log-dirs";
inline constexpr std::string_view kMemory = "yarn.nodemanager.resource.memory-mb";
inline constexpr std::string_view kVcores = "yarn.nodemanager.resource.cpu-vcores";
inline constexpr std::string_view kTypePrefix = "yarn.nodemanager.resource-type.";
inline constexpr std::string_view kCgroup = "heddle.agent.cgroup";
inline constexpr std::string_view kHadoopCommand = "heddle.agent.hadoop-command";
inline constexpr std::string_view kWebAddress = "yarn.nodemanager.webapp.address";
inline constexpr std::string_view kUseOwnAccount = "heddle.agent.use-own-account";
inline constexpr std::string_view kLocalUser =
    "yarn.nodemanager.linux-container-executor.nonsecure-mode.local-user";
inline constexpr std::string_view kLimitUsers =
    "yarn.nodemanager.linux-container-executor.nonsecure-mode.limit-users";
inline constexpr std::string_view kFullDiskPercent =
    "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage";
}  // namespace agent_key

}  // namespace heddle
