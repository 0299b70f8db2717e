#pragma once

#include "policies/scheduler/ledger/cluster.h"

// Changes to an application's queue and priority.
namespace heddle::engine {

void move_application(Cluster& cluster, Application& application, const std::string& queue);
void set_priority(Cluster& cluster, Application& application, int32_t priority);

}  // namespace heddle::engine
