#pragma once

#include <kj/async-io.h>

#include "actors/net/rpc/identity.h"
#include "actors/security/user_groups.h"

namespace heddle {

// Finds which Unix account made a connection from the manager's own machine.
class LocalAccounts {
 public:
  LocalAccounts(const Properties& site, UserGroups& names);

  // From any I/O thread. None for a peer on another machine.
  kj::Promise<std::optional<LocalAccount>> of(kj::AsyncIoStream& accepted) const;
  // Why the account may not join as a node without a certificate. Absent if it may, or is not
  // local.
  std::optional<std::string> refusal_as_node(const std::optional<LocalAccount>& account) const;

 private:
  UserGroups& names_;
  // Root and the manager's own account, resolved at the start so that their connections never wait
  // for the name service.
  std::map<uid_t, std::string> privileged_;
  std::vector<std::string> node_accounts_;
};

inline constexpr const char* kUnknownLocalAccount =
    "the kernel does not say which account this local connection is of; keep it open until it is "
    "answered, and let no NAT rewrite it";

}  // namespace heddle
