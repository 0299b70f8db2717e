#pragma once

#include <string>
#include <string_view>

// Whole files, through libc alone, since the supervisor links to nothing else. These also work on
// the files of /proc and cgroups, which report no size and must be written in one call.
namespace heddle {

std::string read_to_end(int descriptor);
std::string read_small_file(const std::string& path);  // Empty if it cannot be read.
bool write_small_file(const std::string& path, std::string_view text);

}  // namespace heddle
