#pragma once

#include "actors/agent/agent_settings.h"
#include "actors/agent/real/kernel_figures.h"
#include "actors/agent/real/machine_settings.h"
#include "actors/runtime/link/endpoint.h"

namespace heddle {

class Properties;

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

// What a node offers unless it is told: it leaves a fifth of the memory to the system.
MachineSize default_node_size();

// These throw InputError, naming the key.
AgentSettings read_agent_settings(const Properties& site);
MachineSettings read_machine_settings(const Properties& site, const AgentSettings& agent,
                                      const std::filesystem::path& configuration_folder);
// Its host is empty if the keys name none.
Endpoint read_node_address(const Properties& site);
// Where the container protocol listens.
Endpoint read_bind_address(const Properties& site);

struct AgentWebAddress {
  Endpoint bound;    // Port 0 for any that is free.
  std::string host;  // By which others reach it.
};
AgentWebAddress read_web_address(const Properties& site);

}  // namespace heddle
