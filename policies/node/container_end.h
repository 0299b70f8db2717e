#pragma once

#include <cstdint>
#include <string>

#include "policies/model/time.h"

namespace heddle {

// A request to stop a container, with the outcome to report if the stop is what ends it.
struct StopRequest {
  int32_t exit_status = 0;
  std::string diagnostics;
  bool evicted = false;
  bool at_once = false;  // With no SIGTERM first.
};

// How a container's program ended.
struct ProgramEnd {
  Time at;
  int32_t exit_status = 0;
  std::string diagnostics;
  bool stopped = false;  // It did not end by itself, so the outcome in any StopRequest applies.
  bool evicted = false;
  bool lost_output = false;
};

}  // namespace heddle
