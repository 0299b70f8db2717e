#pragma once

#include <stop_token>

#include "actors/agent/machine_settings.h"

namespace heddle {

// Runs the script once, under the agent's account, and returns a sentence on what is wrong, or
// nothing. By YARN's rules, the node is unhealthy if the script cannot be run, runs out of time, or
// exits with 0 after printing a line that begins with ERROR. Any other exit status means that the
// script is broken, not the node.
std::string run_health_script(const HealthScript& script, const std::stop_token& stop);

}  // namespace heddle
