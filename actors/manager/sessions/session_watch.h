#pragma once

#include "actors/manager/sessions/sessions.h"
#include "actors/runtime/actor.h"

namespace heddle {

// Starts the one actor that keeps time for all lent sessions, unless it runs already. It sends a
// wire::SessionSilent to each node whose session has heard nothing for `patience`, so that a node
// with no news needs no timer of its own.
void ensure_session_watch(Context& context, const SharedSessions& sessions, Duration patience);

}  // namespace heddle
