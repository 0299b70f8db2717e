#pragma once

#include "actors/manager/cluster_settings.h"
#include "actors/runtime/actor.h"

namespace heddle {

// Maps each submission to a leaf, creating it if it is dynamic. `leaf` builds the leaves' actors.
ActorFactory root_queue(LiveSettings settings, ActorFactory leaf);

}  // namespace heddle
