#pragma once

#include <span>
#include <stop_token>

#include "policies/config/site/node_rules.h"

namespace heddle {

struct ScriptAnswer {
  std::string rack;
  std::string failure;  // A sentence, if there is no rack.
};

// Returns one answer for each host, and blocks. Runs the script once for all the hosts, and falls
// back to one run for each if that fails.
std::vector<ScriptAnswer> ask_topology_script(const TopologyScript& script,
                                              std::span<const std::string> hosts,
                                              const std::stop_token& stop);

}  // namespace heddle
