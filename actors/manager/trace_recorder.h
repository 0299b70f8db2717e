#pragma once

#include "actors/manager/environment.h"

namespace heddle {

inline const Address kTraceRecorder(ActorKind::metrics, "trace");

// Remembers the containers that run and the latest that ended, and answers `heddle trace`. Like the
// recent events, they are in memory only: it starts empty.
ActorFactory trace_recorder(EnvironmentPtr environment);

void record_eviction(Context& context, ContainerId container);

}  // namespace heddle
