#pragma once

#include <stop_token>

#include "actors/agent/machine_settings.h"

namespace heddle {

// Runs it once, under the agent's account, and returns a sentence on what is wrong, or nothing. By
// YARN's rules, the node is unhealthy if the script cannot be run, runs out of time, or exits with
// 0 after printing a line that begins with ERROR. Any other exit status is the script's own fault.
std::string run_health_script(const HealthScript& script, const std::stop_token& stop);

}  // namespace heddle
