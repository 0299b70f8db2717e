#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>

namespace heddle {

class Properties;

// The Unix accounts whose manager an agent will join without TLS. The check is needed because any
// account can listen on a free loopback port, and a manager can run anything on its nodes.
class ManagerAccounts {
 public:
  explicit ManagerAccounts(const Properties& site);

  // Why a listening socket with this owner is not trusted as a manager's. None if it is.
  std::optional<std::string> objection_to(std::optional<uid_t> owner) const;

 private:
  std::set<uid_t> ids_;
  std::string state_folder_;
};

}  // namespace heddle
