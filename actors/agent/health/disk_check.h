#pragma once

#include "actors/agent/isolation/node_folders.h"

namespace heddle {

struct FolderFinding {
  enum class State { good, full, failed };

  std::filesystem::path folder;
  State state = State::good;
  // Has no measured figure, so the health report does not change with each check.
  std::string cause;

  bool operator==(const FolderFinding&) const = default;
};

struct DiskFindings {
  std::vector<FolderFinding> work;
  std::vector<FolderFinding> logs;
  FolderFinding state;

  UsableFolders usable() const;
  // Sentences on why the node should take no work. Empty if it may.
  std::string report(const DiskCheckSettings& settings) const;
};

// All good, as before any check.
DiskFindings unchecked_disks(const NodeFolders& folders);
// Writes a file in each folder, and measures its free space. It blocks for as long as a disk hangs.
DiskFindings check_disks(const NodeFolders& folders, const DiskCheckSettings& settings,
                         DiskFindings last);

}  // namespace heddle
