#pragma once

#include <string_view>

#include "actors/manager/cluster_settings.h"
#include "actors/runtime/actor.h"
#include "messages/link/agent.capnp.h"

namespace heddle {

// The port that answers a wire::ReadLogs from a NodeManager, or from the aggregated logs.
inline const Address kLogFinder(ActorKind::worker, "log-finder");
// The port that takes wire::LogStatuses from nodes' actors.
inline const Address kLogStatuses(ActorKind::worker, "log-statuses");

// For a request that no agent can serve. False if the logs can be nowhere else.
// `stock_address` is empty unless the node is a NodeManager that may be asked.
bool look_for_logs_elsewhere(Context& context, const ClusterSettings& settings,
                             wire::ReadLogs::Reader request, std::string_view stock_address,
                             bool may_return = false);

}  // namespace heddle
