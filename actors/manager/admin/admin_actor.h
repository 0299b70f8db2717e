#pragma once

#include "actors/manager/addresses.h"
#include "actors/manager/admin/configuration_files.h"
#include "actors/manager/cluster_settings.h"
#include "actors/manager/host_resolver.h"
#include "actors/runtime/worker.h"
#include "policies/config/site/manager_options.h"

namespace heddle {

// Administrators' requests. It alone replaces the ClusterSettings, one change at a time: it reads
// the files if need be, decides (admin_change.h, admin_refresh.h), commits, publishes and answers.
ActorFactory admin_actor(LiveSource<ClusterSettings> settings, const ManagerOptions& options,
                         std::shared_ptr<HostResolver> resolver,
                         std::shared_ptr<ConfigurationFiles> files, std::shared_ptr<Worker> worker);

}  // namespace heddle
