#pragma once

#include <mutex>

#include "actors/runtime/host.h"
#include "messages/hadoop/identifiers.pb.h"
#include "policies/model/ids.h"

namespace heddle::hadoop {

// The master behind a connection.
struct KnownMaster {
  ApplicationId application;
  std::string user;
  Message key;                     // The wire::MasterKey that signed its token.
  std::string submitter_password;  // Empty from a manager of the first release.
};

// Checks tokens by the keys that the agent last published. Any thread may call it. Each method
// refuses the call if its token is not good, and as retriable until the first keys come.
class TokenChecks {
 public:
  TokenChecks(Host& host, std::string node);

  // For SASL to check that the caller holds this node token.
  std::string password_for(std::string_view node_identifier) const;
  // For each call, since a connection may outlast a key.
  KnownMaster master_with(std::string_view node_identifier) const;
  // It is signed, and for this node.
  pb::ContainerIdentifier grant_in(const pb::Token& container_token) const;

 private:
  struct Published {
    std::mutex mutex;
    Message keys;  // wire::BelievedKeys
  };

  Message keys() const;

  const std::string node_;
  const std::shared_ptr<Published> published_ = std::make_shared<Published>();
};

}  // namespace heddle::hadoop
