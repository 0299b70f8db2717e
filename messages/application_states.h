#pragma once

#include "messages/public/client.capnp.h"

namespace heddle {

// Goes by the state and not by the final status, which a master may leave undefined.
inline bool has_ended(wire::ApplicationSummary::Reader summary) {
  return summary.getState() != wire::ApplicationState::ACCEPTED &&
         summary.getState() != wire::ApplicationState::RUNNING;
}

}  // namespace heddle
