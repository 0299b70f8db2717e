#pragma once

#include "actors/manager/addresses.h"
#include "actors/manager/cluster_settings.h"

namespace heddle {

inline const Address kTraceRecorder(ActorKind::metrics, "trace");

// Remembers the running containers and the most recently ended, and answers `heddle trace`. The
// history is in memory only, so after a restart it begins with what is running.
ActorFactory trace_recorder(LiveSettings settings);

void record_eviction(Context& context, ContainerId container);

}  // namespace heddle
