#pragma once

#include <string>
#include <string_view>

#include "messages/link/keys.capnp.h"
#include "messages/public/values.capnp.h"

namespace heddle::hadoop {

struct MasterLaunchInput {
  wire::ApplicationId::Reader application;
  uint32_t attempt = 0;
  uint32_t max_attempts = 0;
  int64_t submitted_at_ms = 0;
  wire::MasterKey::Reader key;
};

// Adds the token and the variables that a master expects to a submitted ContainerLaunchContext. The
// context and its credentials must be readable, which the gateway checks at submission.
std::string prepare_master_launch(std::string_view context, const MasterLaunchInput& input);

}  // namespace heddle::hadoop
