#pragma once

#include "policies/config/files/settings.h"
#include "policies/model/access_rules.h"

// Reads ACLs, and finds likely mistakes in them and in the names of users and groups.
namespace heddle {

// A likely mistake in the ACL, worded as the `text` for Settings::warn(). Absent if there is none.
std::optional<std::string> access_list_pitfall(std::string_view text);
// The ACL at `key`, with a warning of any pitfall. Absent if it is unset.
std::optional<AccessList> read_access_list(Settings& settings, std::string_view key);
// Why no single user or group is likely to have this name, worded in the same way.
std::optional<std::string> unmatchable_name(std::string_view name);

}  // namespace heddle
