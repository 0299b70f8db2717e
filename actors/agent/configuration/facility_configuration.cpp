#include "actors/agent/configuration/facility_configuration.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "actors/agent/containers/variable_names.h"
#include "actors/agent/isolation/executor_file.h"
#include "actors/runtime/crc32.h"
#include "policies/config/files/properties.h"
#include "policies/config/keys/agent_keys.h"
#include "policies/config/keys/bridge_keys.h"
#include "policies/config/keys/device_keys.h"
#include "policies/config/keys/image_keys.h"
#include "policies/model/input_error.h"
#include "policies/model/resource_types.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr int64_t kMostGpuMinor = 253;

std::vector<std::string> variables_for_engine() {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    for (const char* start :
         {"PATH=", "HOME=", "DOCKER_", "CONTAINERS_", "REGISTRY_", "XDG_", "DBUS_"}) {
      if (std::string_view(*entry).starts_with(start)) variables.emplace_back(*entry);
    }
  }
  return variables;
}

void add_default_mounts(const Properties& site, const keys::ListKey& key, const char* mode,
                        ImageSettings& settings) {
  for (const std::string& each : site.get(key)) {
    const std::vector<std::string> sides = split_list(each, ':');
    if (sides.size() != 2 || !sides[0].starts_with('/') || !sides[1].starts_with('/'))
      throw site.error(key, fmt::format(", in which {} is not /SOURCE:/TARGET", in_quotes(each)));
    settings.default_mounts.push_back(fmt::format("{}:{}:{}", sides[0], sides[1], mode));
  }
}

}  // namespace

bool names_linux_executor(const Properties& site) {
  return site.get(keys::kContainerExecutor).ends_with("LinuxContainerExecutor");
}

AuxiliarySettings read_auxiliary_settings(const Properties& site) {
  AuxiliarySettings settings{.java_options = site.get(keys::kServicesJavaOptions)};
  for (const std::string& name : site.get(keys::kAuxiliaryServices)) {
    if (!is_variable_name(name)) {
      throw site.error(keys::kAuxiliaryServices,
                       fmt::format(", in which {} is not a name of letters, digits and underscores",
                                   in_quotes(name)));
    }
    if (std::ranges::count(settings.names, name) == 0) settings.names.push_back(name);
  }
  for (const auto& [key, property] : site.entries())
    settings.site_checksum = crc32_of(property.value, crc32_of(key, settings.site_checksum));
  return settings;
}

AggregationSettings read_aggregation_settings(const Properties& site) {
  AggregationSettings settings{.enabled = site.get(keys::kLogAggregation)};
  const int64_t least = site.get(keys::kLeastRollSeconds);
  if (const int64_t seconds = site.get(keys::kRollSeconds); seconds > 0)
    settings.roll_interval = std::chrono::seconds(std::max(seconds, least));
  if (const auto most = site.get_if_set(keys::kMostPendingLogsMb))
    settings.most_pending_bytes = *most << 20;
  return settings;
}

GpuSettings read_gpu_settings(const Properties& site) {
  GpuSettings settings{
      .are_detected = std::ranges::count(site.get(keys::kResourcePlugins), kGpuName) > 0,
      .discovery_program = site.get(keys::kGpuDiscovery),
      .interval = site.get(keys::kGpuInterval)};
  if (std::error_code unreadable;
      std::filesystem::is_directory(settings.discovery_program, unreadable))
    settings.discovery_program += fmt::format("/{}", keys::kGpuDiscovery.by_default);
  for (const std::string& each : site.get(keys::kAllowedGpus)) {
    if (lower_case(each) == "auto") continue;
    const std::vector<std::string> sides = split_list(each, ':');
    const auto number = [&](size_t side) {
      return sides.size() == 2 ? parse_integer(sides[side]).value_or(-1) : -1;
    };
    if (std::min(number(0), number(1)) < 0 || std::max(number(0), number(1)) > kMostGpuMinor ||
        !settings.allowed.emplace(number(1), number(0)).second) {
      throw site.error(
          keys::kAllowedGpus,
          fmt::format(", in which {} is not INDEX:MINOR, or comes twice", in_quotes(each)));
    }
  }
  return settings;
}

ImageSettings read_image_settings(const Properties& site,
                                  const std::filesystem::path& configuration_folder) {
  ImageSettings settings{
      .obstacle = fmt::format("the node's {} lacks docker", keys::kAllowedRuntimes),
      .default_runtime = names_linux_executor(site) ? site.get(keys::kDefaultRuntime) : "",
      .default_image = site.get(keys::kDefaultImage),
      .always_pulls = site.get(keys::kUpdateImages),
      .allowed_networks = site.get(keys::kAllowedNetworks),
      .default_network = site.get(keys::kDefaultNetwork),
      .default_memory_mounts = site.get(keys::kDefaultMemoryMounts)};
  add_default_mounts(site, keys::kDefaultReadMounts, "ro", settings);
  add_default_mounts(site, keys::kDefaultWriteMounts, "rw", settings);
  const auto is_docker = [](const std::string& runtime) { return lower_case(runtime) == "docker"; };
  if (std::ranges::none_of(site.get(keys::kAllowedRuntimes), is_docker)) return settings;

  AccountSettings accounts;
  Properties docker;
  // Often only root may read it, and then only root's agent runs images.
  if (access((configuration_folder / kExecutorFile).c_str(), R_OK) == 0)
    read_executor_file(configuration_folder, accounts, docker);
  settings.obstacle = docker.get(keys::kImagesEnabled)
                          ? ""
                          : fmt::format("the node's {} lacks {}=true under [docker]", kExecutorFile,
                                        keys::kImagesEnabled);
  settings.engine = docker.get(keys::kImageEngine);
  if (!settings.engine.starts_with('/'))
    throw InputError(
        fmt::format("{} in {} must be a full path", keys::kImageEngine, kExecutorFile));
  settings.engine_environment = variables_for_engine();
  settings.trusted_registries = docker.get(keys::kTrustedRegistries);
  settings.readable = docker.get(keys::kAllowedReadMounts);
  settings.writable = docker.get(keys::kAllowedWriteMounts);
  if (const auto networks = docker.get_if_set(keys::kEngineNetworks)) {
    std::erase_if(settings.allowed_networks, [&](const std::string& each) {
      return std::ranges::count(*networks, each) == 0;
    });
  }
  return settings;
}

}  // namespace heddle
