#pragma once

#include <stop_token>

#include "actors/agent/isolation/node_folders.h"
#include "actors/agent/localization/download.h"
#include "actors/agent/machine_settings.h"

namespace heddle {

struct SourceStatus {
  int64_t modified_at_ms = 0;
  int64_t size_bytes = 0;
  unsigned mode = 0;
};

// Runs `hadoop fs` for one download, with its user and credentials. The command runs under a
// supervisor, so that a stop, or the next agent, can end all its processes. Calls block, and throw
// std::runtime_error.
class HadoopCommand {
 public:
  HadoopCommand(const Download& download, const MachineSettings& settings,
                const NodeFolders& folders, std::stop_token stop);

  // `paths` are on the resource's file system.
  std::vector<SourceStatus> statuses(const std::vector<std::string>& paths);
  // Copies the resource to the local disk, and returns the copy's path.
  std::filesystem::path get();

 private:
  std::string argument_for(const std::string& path) const;
  // Returns its standard output.
  std::string run(const std::string& action, const std::vector<std::string>& arguments);

  const Download& download_;
  const MachineSettings& settings_;
  const NodeFolders& folders_;
  const std::stop_token stop_;
  const std::filesystem::path folder_;
};

}  // namespace heddle
