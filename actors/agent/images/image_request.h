#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "actors/agent/isolation/accounts.h"
#include "actors/agent/machine_settings.h"

namespace heddle {

struct Mount {
  std::string source;
  std::string target;
  std::string mode = "rw";  // As an engine takes it: "ro", "rw,rslave".
};

// How a container wants its image run, once the operator's rules have admitted that.
struct ImageRequest {
  std::string image;
  std::string network;
  std::string host_name;
  std::vector<Mount> mounts;
  std::vector<std::string> memory_mounts;
  bool uses_entry_point = false;
};

// The image that a YARN container's variables, or the node's defaults, name. Nothing if it is to
// run on the host. Throws std::runtime_error.
std::optional<std::string> image_named_in(const Variables& variables,
                                          const MachineSettings& settings);

// Reads YARN_CONTAINER_RUNTIME_DOCKER_MOUNTS and its kin. Throws std::runtime_error, with the rule
// that refuses the request.
ImageRequest admit_image_request(const std::string& image, const Variables& variables,
                                 const Account& account, const ImageSettings& settings);

// Mounts the folder with as much access as the operator allows, and returns its path in the image.
// Nothing if that is none.
std::optional<std::string> mount_if_allowed(const std::string& folder, const Account& account,
                                            const ImageSettings& settings, ImageRequest& request);

}  // namespace heddle
