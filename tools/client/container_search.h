#pragma once

#include <map>

#include "policies/model/ids.h"
#include "tools/client/manager_client.h"

namespace heddle {

struct ContainersWithLogs {
  // A wire::ContainerReport of each, with only its id, attempt and node, and kNoTaskIndex.
  std::map<uint64_t, Message> reports;
  size_t silent_agents = 0;  // Agents that are out of reach, or too old to list logs.
};

// Asks every agent, and the aggregated logs, which of the application's containers they have, as
// the manager forgets most of those that a master has run. Throws InputError.
ContainersWithLogs search_agents(ManagerClient& client, ApplicationId application);

}  // namespace heddle
