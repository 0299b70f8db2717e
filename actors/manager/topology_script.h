#pragma once

#include <span>
#include <stop_token>

#include "policies/config/site/node_rules.h"

namespace heddle {

struct ScriptAnswer {
  std::string rack;
  std::string failure;  // A sentence, if there is no rack.
};

// One answer for each host, from one run if that succeeds. It blocks.
std::vector<ScriptAnswer> ask_topology_script(const TopologyScript& script,
                                              std::span<const std::string> hosts,
                                              const std::stop_token& stop);

}  // namespace heddle
