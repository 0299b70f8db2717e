#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

// This machine's accounts and groups. Each call may block for seconds, as with LDAP.
namespace heddle {

// The uid in decimal, if the account has no name.
std::string system_account_name(uid_t id);
std::optional<uid_t> system_account_id(const std::string& name);
// The primary group first. None for a user with no account.
std::vector<std::string> system_groups(const std::string& user);

}  // namespace heddle
