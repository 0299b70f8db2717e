#pragma once

#include <kj/io.h>

#include <set>
#include <vector>

#include "actors/agent/isolation/node_folders.h"
#include "policies/model/ids.h"
#include "policies/model/time.h"

// An application's logs stay on the node for a retention period, which begins when it ends.
namespace heddle {

// The application's folder in each log root that has one.
std::vector<kj::AutoCloseFd> open_application_logs(const NodeFolders& folders,
                                                   ApplicationId application);

// Does nothing if the period has begun already.
void begin_log_retention(const NodeFolders& folders, ApplicationId application);
// Keeps the period from beginning until `span` from now.
void delay_log_retention(const NodeFolders& folders, ApplicationId application, Duration span);
// Removes the logs whose period began before `limit`, and returns the applications whose period has
// yet to begin. Skips those in `running`.
std::set<ApplicationId> sweep_expired_logs(const NodeFolders& folders, Time limit,
                                           const std::set<ApplicationId>& running);

}  // namespace heddle
