#pragma once

#include <mutex>

#include "actors/runtime/host.h"
#include "messages/hadoop/identifiers.pb.h"
#include "policies/model/ids.h"

namespace heddle::hadoop {

// What a master's node token says.
struct NodeToken {
  ApplicationId application;
  std::string user;
  Message key;                     // The wire::MasterKey that signed its token.
  std::string submitter_password;  // Empty from a manager of the first release.
};

// Checks tokens against the keys that the agent last published. Any thread may call it. Each method
// refuses the RPC if the token is invalid, and with a retriable error until the first keys come.
class TokenChecks {
 public:
  TokenChecks(Host& host, std::string node);

  // The password of a node token, with which SASL checks that the caller holds it.
  std::string password_for(std::string_view node_identifier) const;
  // The master that a node token names. Call it for each RPC, since a connection may outlast a key.
  NodeToken master_with(std::string_view node_identifier) const;
  // The token's contents, after checking that it is signed, and is for this node.
  pb::ContainerIdentifier grant_in(const pb::Token& container_token) const;

 private:
  struct Published {
    std::mutex mutex;
    Message keys;  // wire::AcceptedKeys
  };

  Message keys() const;

  const std::string node_;
  const std::shared_ptr<Published> published_ = std::make_shared<Published>();
};

}  // namespace heddle::hadoop
