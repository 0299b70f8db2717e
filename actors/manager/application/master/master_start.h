#pragma once

#include "actors/manager/application/workload.h"
#include "messages/link/keys.capnp.h"
#include "policies/lifecycle/attempts.h"

// Getting the current attempt's master started: its ask, its launch, and why it takes long.
namespace heddle {

// The id of the ask for the master's container. The master's own asks count up from 1.
inline constexpr AskId kMasterAsk{UINT32_MAX};

AskUpdate master_ask(const ApplicationParts& parts, const Attempts& attempts,
                     bool avoids_failed_nodes);
// The wire::Launch for a master's container.
Message master_launch(const ApplicationParts& parts, ContainerId id,
                      wire::TokenKeys::Reader token_keys);
// Call only while Attempts::has_master().
WaitReason why_unregistered(const ApplicationParts& parts, const Attempts& attempts);

}  // namespace heddle
