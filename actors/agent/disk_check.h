#pragma once

#include "actors/agent/isolation/node_folders.h"
#include "policies/node/health.h"
#include "policies/node/settings.h"

namespace heddle {

// All good, as before any check.
DiskStatus unchecked_disks(const NodeFolders& folders);
// Writes a file in each folder, and measures its free space. It blocks for as long as a disk hangs.
DiskStatus check_disks(const NodeFolders& folders, const DiskCheckSettings& settings,
                       DiskStatus last);

}  // namespace heddle
