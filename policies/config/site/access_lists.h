#pragma once

#include "policies/config/files/settings.h"
#include "policies/model/access_rules.h"

// ACLs and names of accounts, with what their writers cannot have meant.
namespace heddle {

// What an ACL says that its writer cannot have meant, as the end of a complaint about it.
std::optional<std::string> access_list_pitfall(std::string_view text);
// The ACL at `key`, with a warning of any pitfall. Absent if it is unset.
std::optional<AccessList> read_access_list(Settings& settings, std::string_view key);
// Why no one account or group is likely to have this name, as the end of a complaint.
std::optional<std::string> unmatchable_name(std::string_view name);

}  // namespace heddle
