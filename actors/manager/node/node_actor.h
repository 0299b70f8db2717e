#pragma once

#include "actors/manager/environment.h"

namespace heddle {

// Stands between one agent or stock NodeManager and the rest of the manager: membership, liveness,
// drains, and reconciling what was granted with what really runs there.
ActorFactory node_actor(EnvironmentPtr environment);

}  // namespace heddle
