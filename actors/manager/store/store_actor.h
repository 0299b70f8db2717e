#pragma once

#include "actors/manager/environment.h"
#include "actors/manager/store/state_backend.h"

namespace heddle {

// Commits all queued requests as one group, on the worker, and erases the oldest settled
// applications beyond the history's limit. `history` lists the stored ones, oldest first.
ActorFactory store_actor(EnvironmentPtr environment, std::shared_ptr<StateBackend> backend,
                         std::shared_ptr<Worker> worker, std::vector<ApplicationId> history);

}  // namespace heddle
