#pragma once

#include <memory>
#include <string>

#include "actors/net/authenticator.h"
#include "actors/net/tls/link_tls.h"
#include "actors/security/accounts/local_accounts.h"
#include "actors/security/accounts/user_groups.h"
#include "actors/security/simple/web_authenticator.h"
#include "actors/security/tokens/digest_md5.h"
#include "actors/security/trusted_networks.h"

namespace heddle {

class Host;

// The authenticator of each of the manager's ports but the agents', which outlasts an election.
struct PortAuthenticators {
  std::unique_ptr<Authenticator> clients;  // The client link, and Hadoop's client protocol.
  std::unique_ptr<Authenticator> masters;
  std::unique_ptr<Authenticator> tracker;
  std::unique_ptr<Authenticator> admin;
  std::unique_ptr<Authenticator> web;
};

// Chooses from the configuration how each port of a manager authenticates. It must outlive the
// authenticators that it makes.
class ManagerSecurity {
 public:
  // Throws InputError.
  explicit ManagerSecurity(const Properties& site);

  PortAuthenticators for_leader(const hadoop::TokenPasswords& submitters,
                                hadoop::TokenPasswords masters,
                                WebAuthenticator::IsProxy is_proxy) const;
  // A standby serves nobody, so it looks no account up.
  PortAuthenticators for_standby(hadoop::TokenPasswords masters) const;
  std::unique_ptr<Authenticator> for_agents(Host& host) const;

  UserGroups& groups() { return groups_; }

 private:
  const TrustedNetworks trusted_;
  const std::shared_ptr<LinkTls> tls_;
  const std::string static_user_;
  UserGroups groups_;
  const LocalAccounts accounts_;
};

}  // namespace heddle
