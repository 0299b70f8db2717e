#pragma once

#include <stop_token>

#include "actors/agent/isolation/node_folders.h"
#include "actors/agent/localization/download.h"
#include "actors/agent/machine_settings.h"

namespace heddle {

// Fetches, checks and unpacks a resource, and returns its size on disk. It blocks, and throws
// std::runtime_error with the cause of a failure.
int64_t fetch_resource(const Download& download, const MachineSettings& settings,
                       const NodeFolders& folders, const std::stop_token& stop);

}  // namespace heddle
