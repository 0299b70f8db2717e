#pragma once

#include "actors/manager/store/state_backend.h"
#include "actors/runtime/actor.h"
#include "actors/runtime/worker.h"
#include "policies/model/ids.h"

namespace heddle {

// Commits all queued requests as one group, on the worker, and erases the oldest settled
// applications beyond `most_history`. `history` lists the stored ones, oldest first.
ActorFactory store_actor(size_t most_history, std::shared_ptr<StateBackend> backend,
                         std::shared_ptr<Worker> worker, std::vector<ApplicationId> history);

}  // namespace heddle
