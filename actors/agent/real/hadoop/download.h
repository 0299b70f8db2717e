#pragma once

#include <stop_token>

#include "actors/agent/real/hadoop/launch_context.h"
#include "actors/agent/real/node_folders.h"

namespace heddle {

struct Download {
  LocalResource resource;
  std::string user;
  std::string credentials;
  Account account;               // It reads and writes with these rights.
  std::filesystem::path folder;  // In a work root. It is the caller's to remove.

  // Where it leaves the resource, under the source's name.
  std::filesystem::path result() const { return folder / "result"; }
};

// Fetches, checks and unpacks a resource, and returns what it takes of the disk. It blocks, and
// throws std::runtime_error with the cause of a failure.
int64_t perform(const Download& download, const MachineSettings& settings,
                const NodeFolders& folders, const std::stop_token& stop);

}  // namespace heddle
