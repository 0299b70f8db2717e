#pragma once

#include <string_view>

#include "actors/runtime/caf/caf_host.h"

namespace heddle {

// Writes {"time", "level", "message"} to standard error, as one line of ASCII. From any thread.
void write_json_log(LogLevel level, std::string_view message);

}  // namespace heddle
