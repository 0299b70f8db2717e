#pragma once

#include "actors/manager/environment.h"

namespace heddle {

inline const Address kTraceRecorder(ActorKind::metrics, "trace");

// Remembers the running containers and the most recently ended, and answers `heddle trace`. The
// history is in memory only, so it starts empty after a restart.
ActorFactory trace_recorder(EnvironmentPtr environment);

void record_eviction(Context& context, ContainerId container);

}  // namespace heddle
