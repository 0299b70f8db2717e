#pragma once

#include <cstdint>
#include <functional>

#include "actors/manager/application/application_options.h"
#include "actors/manager/cluster_settings.h"
#include "actors/manager/live_keys.h"
#include "actors/manager/node_directory.h"
#include "actors/manager/sessions/sessions.h"
#include "actors/runtime/actor.h"

namespace heddle {

// Gives the factory of a leaf queue's actor, which in turn starts applications.
using LeafQueueMaker = std::function<ActorFactory(ActorFactory application)>;

// The actor for one application; for `heddle run` it is also the master. It always starts by
// reading the store, so that submission, recovery from a crash or a restart, and queries about a
// finished application share one code path.
ActorFactory application_actor(LiveSettings settings, LiveKeys keys, SharedNodeDirectory nodes,
                               SharedSessions sessions, uint64_t epoch, ApplicationOptions options,
                               LeafQueueMaker leaf_queue);

}  // namespace heddle
