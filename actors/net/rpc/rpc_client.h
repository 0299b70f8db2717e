#pragma once

#include <kj/async-io.h>

#include <string>

#include "actors/net/authenticator.h"
#include "actors/net/sockets/endpoint.h"
#include "policies/model/time.h"

namespace heddle::hadoop {

struct RemoteCall {
  std::string protocol;
  std::string method;
  std::string request;
  CredentialsPtr credentials;
  Duration answer_within = std::chrono::seconds(60);
};

// Makes one call on a connection of its own, and gives the reply's bytes. If the peer refused it,
// remote_error_of() reads the failure; cause_of() describes any.
kj::Promise<std::string> call_remote(kj::AsyncIoProvider& io, const Endpoint& peer,
                                     RemoteCall call);

}  // namespace heddle::hadoop
