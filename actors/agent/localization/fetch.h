#pragma once

#include <atomic>
#include <stop_token>

#include "actors/agent/localization/download.h"
#include "actors/agent/machine_settings.h"
#include "actors/bridge/bridge.h"

namespace heddle {

// Fetches, checks and unpacks a resource, and returns its size on disk. It blocks, and throws
// std::runtime_error with the cause of a failure. `fetched_bytes` grows meanwhile.
int64_t fetch_resource(const Download& download, const HadoopSettings& settings, Bridge& bridge,
                       std::atomic<int64_t>& fetched_bytes, const std::stop_token& stop);

}  // namespace heddle
