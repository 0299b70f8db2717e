#pragma once

#include <string>
#include <vector>

namespace heddle {

// A tar archive of these files and folders, with what symbolic links point to. A path below the
// current folder keeps its place; any other goes at the top, under its last name. Throws
// InputError, before reading more than the limit.
std::string pack_shipped_files(const std::vector<std::string>& paths);

}  // namespace heddle
