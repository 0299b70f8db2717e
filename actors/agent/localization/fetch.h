#pragma once

#include <stop_token>

#include "actors/agent/localization/download.h"

namespace heddle {

// Fetches, checks and unpacks a resource, and returns its size on disk. It blocks, and throws
// std::runtime_error with the cause of a failure.
int64_t perform(const Download& download, const MachineSettings& settings,
                const NodeFolders& folders, const std::stop_token& stop);

}  // namespace heddle
