#pragma once

#include "messages/public/client.capnp.h"

namespace heddle {

// Not by its final status, which a master may leave undefined.
inline bool has_ended(wire::ApplicationSummary::Reader summary) {
  return summary.getState() != wire::ApplicationState::ACCEPTED &&
         summary.getState() != wire::ApplicationState::RUNNING;
}

}  // namespace heddle
