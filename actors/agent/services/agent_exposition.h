#pragma once

#include <string>

#include "actors/agent/machine_metrics.h"
#include "messages/message.h"

namespace heddle {

// An agent's metrics in Prometheus's text format. `status` is a wire::AgentStatus, or null if the
// agent's actor did not answer.
std::string agent_exposition(const std::string& version, const MachineMetrics& machine,
                             const Message& status);

}  // namespace heddle
