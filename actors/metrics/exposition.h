#pragma once

#include <functional>
#include <string>

#include "actors/runtime/address.h"
#include "policies/model/time.h"

namespace heddle {

struct ClusterViews;

using MailboxDepth = std::function<int64_t(ActorKind)>;

// The text of /metrics. Without `views` it holds only what is counted outside the actors, and any
// thread may ask for it.
std::string exposition(const MailboxDepth& mailbox_depth, const ClusterViews* views, Time now);
std::string standby_exposition();

}  // namespace heddle
