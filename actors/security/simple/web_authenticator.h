#pragma once

#include <functional>
#include <string>

#include "actors/security/simple/simple_authenticator.h"

namespace heddle {

class Properties;

// Simple authentication over HTTP. A request is from its `user.name`, or else its cookie's user,
// its socket's account, or the static user. An untrusted one is always from the static user.
class WebAuthenticator final : public SimpleAuthenticator {
 public:
  // Whether proxy-user rules name the account.
  using IsProxy = std::function<bool(const std::string& account)>;

  // `is_proxy` is needed only with `owners`.
  WebAuthenticator(TrustedNetworks trusted, std::string static_user, SocketOwners owners = {},
                   hadoop::TokenPasswords tokens = {}, IsProxy is_proxy = {})
      : SimpleAuthenticator(std::move(trusted), std::move(owners), std::move(tokens)),
        static_user_(std::move(static_user)),
        is_proxy_(std::move(is_proxy)) {}

  std::vector<Offer> offers(const Peer& /*peer*/, const Claim& /*claim*/) const override {
    return {};
  }
  // Throws WebRefusal for a malformed name.
  PrincipalPtr identify(const Peer& peer, const Claim& claim) const override;
  // As in YARN, the cookie stands for the request's `user.name` from then on.
  std::optional<std::string> cookie_for(const Peer& peer, const Claim& claim) const override;

 private:
  const std::string static_user_;
  const IsProxy is_proxy_;
};

std::string static_web_user(const Properties& site);

}  // namespace heddle
