#pragma once

#include "policies/scheduler/ledger/cluster.h"

// Changes to where an application stands: its queue, and its priority.
namespace heddle::engine {

void move_application(Cluster& cluster, Application& application, const std::string& queue);
void set_priority(Cluster& cluster, Application& application, int32_t priority);

}  // namespace heddle::engine
