#include "actors/security/manager_security.h"

#include "actors/security/certificate_authenticator.h"
#include "actors/security/simple/node_authenticator.h"
#include "actors/security/simple/simple_authenticator.h"
#include "actors/security/tokens/token_authenticator.h"
#include "policies/config/files/properties.h"
#include "policies/config/keys/daemon_keys.h"

namespace heddle {

ManagerSecurity::ManagerSecurity(const Properties& site)
    : trusted_(site.get(keys::kTrustedNetworks)),
      tls_(LinkTls::for_manager(site)),
      static_user_(static_web_user(site)),
      groups_(site),
      accounts_(site, groups_) {}

PortAuthenticators ManagerSecurity::for_leader(const hadoop::TokenPasswords& submitters,
                                               hadoop::TokenPasswords masters,
                                               WebAuthenticator::IsProxy is_proxy) const {
  const auto owners = std::bind_front(&LocalAccounts::owner_of, &accounts_);
  return {.clients = std::make_unique<SimpleAuthenticator>(trusted_, owners, submitters),
          .masters = std::make_unique<TokenAuthenticator>(std::move(masters), trusted_),
          .tracker = std::make_unique<NodeAuthenticator>(trusted_, accounts_),
          .admin = std::make_unique<SimpleAuthenticator>(trusted_, owners),
          .web = std::make_unique<WebAuthenticator>(trusted_, static_user_, owners, submitters,
                                                    std::move(is_proxy))};
}

PortAuthenticators ManagerSecurity::for_standby(hadoop::TokenPasswords masters) const {
  return {.clients = std::make_unique<SimpleAuthenticator>(trusted_),
          .masters = std::make_unique<TokenAuthenticator>(std::move(masters), trusted_),
          .tracker = std::make_unique<SimpleAuthenticator>(trusted_),
          .admin = std::make_unique<SimpleAuthenticator>(trusted_),
          .web = std::make_unique<WebAuthenticator>(trusted_, static_user_)};
}

std::unique_ptr<Authenticator> ManagerSecurity::for_agents(Host& host) const {
  if (tls_) tls_->warn_of_expiry(host);
  return std::make_unique<CertificateAuthenticator>(
      tls_, std::make_unique<NodeAuthenticator>(trusted_, accounts_));
}

}  // namespace heddle
