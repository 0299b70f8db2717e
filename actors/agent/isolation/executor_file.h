#pragma once

#include <string_view>

#include "actors/agent/machine_settings.h"
#include "policies/config/files/properties.h"

namespace heddle {

inline constexpr std::string_view kExecutorFile = "container-executor.cfg";

// Takes min.user.id, banned.users, allowed.system.users and the section [docker] from YARN's file
// of that name, if the folder has one. Throws InputError, naming the line. Returns warnings of
// misspelt keys.
std::vector<std::string> read_executor_file(const std::filesystem::path& configuration_folder,
                                            AccountSettings& settings, Properties& docker);

}  // namespace heddle
