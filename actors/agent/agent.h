#pragma once

#include "actors/agent/agent_settings.h"
#include "actors/agent/machine.h"
#include "actors/runtime/host.h"

namespace heddle {

// Connects the machine to the host and spawns Address(ActorKind::agent, settings.name), which talks
// to its node actor through Address(ActorKind::link, settings.name). The machine must outlive the
// host's actors.
void start_agent(Host& host, Machine& machine, AgentSettings settings);

}  // namespace heddle
