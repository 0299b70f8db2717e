#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "actors/agent/localization/local_resource.h"
#include "actors/agent/machine_settings.h"

namespace heddle {

// Hadoop's ContainerLaunchContext. Only its credentials may hold a NUL.
struct LaunchContext {
  std::vector<LocalResource> resources;
  std::string credentials;
  Variables environment;
  std::vector<std::string> command;
};

// Throws std::runtime_error, with a sentence, for one that cannot run on an agent.
LaunchContext parse_launch_context(std::string_view protobuf);

// Throws std::runtime_error, with a sentence, unless the container is to run on the host itself.
void require_default_runtime(const LaunchContext& context, const HadoopSettings& settings);

// The sentence for a container that needs this auxiliary service.
std::string describe_missing_service(std::string_view service);

}  // namespace heddle
