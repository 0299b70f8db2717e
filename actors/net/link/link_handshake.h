#pragma once

#include <kj/async-io.h>

#include <string>

#include "actors/net/authenticator.h"
#include "actors/net/rpc/remote_error.h"
#include "messages/message.h"
#include "policies/model/time.h"

// What comes before Cap'n Proto on the client link and the agents' link. A peer that has something
// to prove by SASL begins with one byte that no frame of Cap'n Proto's does, and then negotiates in
// Hadoop's frames. Any other peer sends its first frame at once.
namespace heddle {

// Runs SASL if the peer asks for it. The stream is null if the peer hangs up, or is not finished
// `within` that time. A refusal is sent to the peer, and fails the promise.
kj::Promise<Accepted> accept_link(Accepted accepted, const Authenticator& authenticator,
                                  kj::Timer& timer, Duration within);

// The other side, with ClientCredentials::secure() first. `credentials` must outlive the promise.
kj::Promise<OwnStream> open_link(OwnStream socket, const ClientCredentials& credentials,
                                 kj::Timer& timer, const std::string& host);

// A refusal to authenticate or authorize a caller, as the client link gives it: a wire::Reply.
Message access_refusal(const hadoop::RemoteError& error);

}  // namespace heddle
