#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "actors/agent/localization/local_resource.h"
#include "actors/agent/machine_settings.h"
#include "actors/agent/supervisor/run_files.h"

namespace heddle {

// Hadoop's ContainerLaunchContext. Only its credentials and its service data may hold a NUL.
struct LaunchContext {
  std::vector<LocalResource> resources;
  std::string credentials;
  Variables environment;
  std::vector<std::string> command;
  Variables service_data;
  RetryPolicy retries;
};

// Throws std::runtime_error, with a sentence, for one that cannot run on an agent.
LaunchContext parse_launch_context(std::string_view protobuf);

// The sentence for a container that needs an auxiliary service that the node lacks.
std::string describe_missing_service(std::string_view service);

}  // namespace heddle
