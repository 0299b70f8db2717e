#pragma once

#include <memory>

#include "actors/manager/application/application_options.h"
#include "actors/manager/application/workload.h"
#include "actors/manager/cluster_settings.h"
#include "actors/manager/conversation.h"
#include "actors/manager/live_keys.h"
#include "actors/manager/sessions/sessions.h"

namespace heddle {

// An application of YARN's kind: its attempts, each with a master that asks for the rest. The
// arguments must outlive it.
std::unique_ptr<Workload> master_workload(const ApplicationParts& parts, Speaker& speaker,
                                          const LiveSettings& settings, const LiveKeys& keys,
                                          const SharedSessions& sessions,
                                          const ApplicationOptions& options, uint64_t epoch);

}  // namespace heddle
