#pragma once

#include "actors/manager/environment.h"
#include "actors/manager/store/state_backend.h"

namespace heddle {

// Commits whatever has queued as one group, on the worker, and keeps the history of settled
// applications to its bound. `history` is what is stored, oldest first.
ActorFactory store_actor(EnvironmentPtr environment, std::shared_ptr<StateBackend> backend,
                         std::shared_ptr<Worker> worker, std::vector<ApplicationId> history);

}  // namespace heddle
