#pragma once

#include "messages/public/client.capnp.h"

namespace heddle {

// Whether the node no longer counts toward the cluster's size.
inline bool has_left(wire::NodeReport::Reader node) {
  const wire::NodeState state = node.getState();
  return state == wire::NodeState::LOST || state == wire::NodeState::DECOMMISSIONED ||
         state == wire::NodeState::SHUTDOWN;
}

inline const char* kind_of(wire::NodeReport::Reader node) {
  return node.getStock() ? "stock" : "agent";
}

}  // namespace heddle
