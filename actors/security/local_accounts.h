#pragma once

#include <kj/async-io.h>

#include "actors/net/rpc/identity.h"
#include "actors/security/user_groups.h"

namespace heddle {

// Tells which account a connection from the manager's own machine is of.
class LocalAccounts {
 public:
  LocalAccounts(const Properties& site, UserGroups& names);

  // From any I/O thread. None for a peer on another machine.
  kj::Promise<std::optional<LocalAccount>> of(kj::AsyncIoStream& accepted) const;
  // What to tell it if it comes as a node with no certificate, unless it may.
  std::optional<std::string> refusal_as_node(const std::optional<LocalAccount>& account) const;

 private:
  UserGroups& names_;
  // Known from the start, so that these never wait for the name service.
  std::map<uid_t, std::string> privileged_;
  std::vector<std::string> node_accounts_;
};

inline constexpr const char* kUnknownLocalAccount =
    "the kernel does not say which account this local connection is of; keep it open until it is "
    "answered, and let no NAT rewrite it. The kernel needs CONFIG_INET_DIAG";

}  // namespace heddle
