#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "actors/agent/isolation/node_folders.h"
#include "actors/agent/logs/log_folder.h"
#include "actors/agent/machine_settings.h"
#include "messages/link/agent.capnp.h"
#include "messages/message.h"

namespace heddle {

// The wire::Logs that answers the request.
Message answer_read_logs(wire::ReadLogs::Reader request, const NodeFolders& folders);

std::set<std::string> containers_with_logs(const NodeFolders& folders, ApplicationId application);
// `container` must be a container's name.
LogFolder open_container_logs(const NodeFolders& folders, ApplicationId application,
                              const std::string& container);

// Neither the folder nor its parent may be a symbolic link.
LogFolder open_log_folder(const std::filesystem::path& path);

// For a Hadoop container's diagnostics, as in YARN: the ends of prelaunch.err and of the program's
// latest error log, each under a heading. Empty if both are empty.
std::string describe_error_logs(const LogFolder& folder, const MachineSettings& settings);

}  // namespace heddle
