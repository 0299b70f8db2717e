#pragma once

#include <filesystem>
#include <string>

#include "actors/agent/logs/log_folder.h"
#include "actors/agent/node_folders.h"
#include "messages/link/agent.capnp.h"
#include "messages/message.h"

namespace heddle {

// The wire::Logs that answers the request. It also tells supervisors how far a follower has read.
Message answer_read_logs(wire::ReadLogs::Reader request, const NodeFolders& folders);

// It follows no link in the last two names of the path.
LogFolder open_log_folder(const std::filesystem::path& path);

// For a Hadoop container's diagnostics, as YARN chooses them: the ends of its launch's error log
// and of its own latest one, each under a heading. Empty if they are.
std::string describe_error_logs(const LogFolder& folder, const MachineSettings& settings);

}  // namespace heddle
