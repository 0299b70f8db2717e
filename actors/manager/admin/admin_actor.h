#pragma once

#include "actors/manager/admin/configuration_files.h"
#include "actors/manager/environment.h"

namespace heddle {

// Administrators' requests. It alone replaces the ClusterSettings, one change at a time: it reads
// the files if need be, decides (admin_change.h, admin_refresh.h), commits, publishes and answers.
ActorFactory admin_actor(std::shared_ptr<Environment> environment,
                         std::shared_ptr<ConfigurationFiles> files, std::shared_ptr<Worker> worker);

}  // namespace heddle
