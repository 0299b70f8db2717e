#pragma once

#include <kj/async-io.h>

#include "actors/security/accounts/user_groups.h"
#include "actors/security/principal.h"

namespace heddle {

// Finds which Unix account made a connection from the manager's own machine.
class LocalAccounts {
 public:
  LocalAccounts(const Properties& site, UserGroups& names);

  // From any I/O thread. A principal with only its account, which is absent for another machine's.
  kj::Promise<Principal> owner_of(kj::AsyncIoStream& accepted) const;
  // Why the caller's account may not join as a node without a certificate. Absent if it may, or is
  // not local.
  std::optional<std::string> refusal_as_node(const Principal& caller) const;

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
