#pragma once

#include <set>
#include <stop_token>
#include <string>

#include "actors/agent/isolation/node_folders.h"
#include "actors/agent/logs/logged_applications.h"
#include "actors/agent/machine_settings.h"
#include "actors/bridge/bridge.h"
#include "policies/model/ids.h"

namespace heddle {

// One upload of what an application has logged on this node since the last.
struct LogUpload {
  ApplicationId id;
  LoggedApplication application;
  bool is_last = false;
  std::set<ContainerId> running;
};

// Whether its logs are uploaded while it runs, too.
bool rolls_logs(const LoggedApplication& application, const AggregationSettings& settings);

// Returns once the upload has been read back, with how much of each log is now safe. It blocks, and
// throws std::runtime_error.
LoggedApplication::RolledParts upload_logs(const LogUpload& upload, const MachineSettings& settings,
                                           const NodeFolders& folders, Bridge& bridge,
                                           const std::stop_token& stop);

}  // namespace heddle
