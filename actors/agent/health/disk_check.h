#pragma once

#include "actors/agent/node_folders.h"

namespace heddle {

struct FolderFinding {
  enum class State { good, full, failed };

  std::filesystem::path folder;
  State state = State::good;
  std::string cause;  // It holds no reading, so it stays the same while the fault does.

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
// Writes a file in each folder, and measures its room. It blocks for as long as the disks do.
DiskFindings check_disks(const NodeFolders& folders, const DiskCheckSettings& settings,
                         DiskFindings last);

}  // namespace heddle
