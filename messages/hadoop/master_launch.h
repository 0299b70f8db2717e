#pragma once

#include <string>
#include <string_view>

#include "messages/link/keys.capnp.h"
#include "messages/public/values.capnp.h"

namespace heddle::hadoop {

struct MasterLaunchTerms {
  wire::ApplicationId::Reader application;
  uint32_t attempt = 0;
  uint32_t max_attempts = 0;
  int64_t submitted_at_ms = 0;
  wire::MasterKey::Reader key;
};

// A submitted ContainerLaunchContext, with the token and the variables that a master expects. The
// gateway has checked that it, and the credentials in it, can be read.
std::string prepare_master_launch(std::string_view context, const MasterLaunchTerms& terms);

}  // namespace heddle::hadoop
