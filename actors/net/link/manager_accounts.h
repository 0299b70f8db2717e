#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>

namespace heddle {

class Properties;

// Whose manager an agent joins without certificates. Any account can listen on a free port of
// loopback, and a manager can run anything on its nodes.
class ManagerAccounts {
 public:
  explicit ManagerAccounts(const Properties& site);

  // Why the socket of this owner is no manager's, if it is not.
  std::optional<std::string> objection_to(std::optional<uid_t> owner) const;

 private:
  std::set<uid_t> ids_;
  std::string state_folder_;
};

}  // namespace heddle
