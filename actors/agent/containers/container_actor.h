#pragma once

#include "actors/agent/container_record.h"
#include "actors/agent/machine.h"
#include "actors/runtime/actor.h"
#include "actors/runtime/address.h"

namespace heddle {

// The actor for one container's life, from its record to its end. The agent sends it the Launch,
// any shipped files and EndContainer; it passes each new ContainerRecord on to the agent.
ActorFactory container_actor(Machine& machine, Address agent, const ContainerRecord& record);

}  // namespace heddle
