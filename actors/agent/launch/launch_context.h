#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "actors/agent/machine_settings.h"

namespace heddle {

// A file or folder to be fetched and linked into a container's working folder.
struct LocalResource {
  enum class Type { file, archive, pattern };
  enum class Visibility { everyone, user, application };

  std::string link;    // Its path in the working folder.
  std::string scheme;  // Empty for the default file system.
  std::string authority;
  std::string path;  // Absolute, and not escaped.
  int64_t modified_at_ms = 0;
  Type type = Type::file;
  Visibility visibility = Visibility::application;
  std::string pattern;

  // As Hadoop spells a path.
  std::string url() const { return scheme.empty() ? path : scheme + "://" + authority + path; }
  std::string name() const { return path.substr(path.rfind('/') + 1); }
};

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
