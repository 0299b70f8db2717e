#pragma once

#include "actors/security/accounts/local_accounts.h"
#include "actors/security/simple/simple_authenticator.h"

namespace heddle {

// Simple authentication for the ports that nodes join. On this machine, only a node's account is
// trusted.
class NodeAuthenticator final : public SimpleAuthenticator {
 public:
  // `accounts` must outlive this object.
  NodeAuthenticator(TrustedNetworks trusted, const LocalAccounts& accounts)
      : SimpleAuthenticator(std::move(trusted),
                            std::bind_front(&LocalAccounts::owner_of, &accounts)),
        accounts_(accounts) {}

  kj::Promise<Peer> inspect(kj::AsyncIoStream& socket, const std::string& address) const override {
    return SimpleAuthenticator::inspect(socket, address).then([this](Peer peer) {
      if (!peer.refusal) peer.refusal = accounts_.refusal_as_node(*peer.principal);
      return peer;
    });
  }

 private:
  const LocalAccounts& accounts_;
};

}  // namespace heddle
