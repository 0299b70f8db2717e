#pragma once

#include <kj/async-io.h>

#include "actors/net/authenticator.h"
#include "actors/net/http/router.h"
#include "actors/net/http/web_guard.h"
#include "actors/net/sockets/byte_budget.h"
#include "actors/net/sockets/connection_quota.h"

namespace heddle {

// Serves a router's routes, with the limits and checks that docs/reference/limits.md and
// security.md give for every HTTP address. It limits the connections of untrusted peers; the
// Listener limits the rest.
class HttpServer {
 public:
  // The arguments must outlive this object.
  HttpServer(const Router& router, const WebGuard& guard, const Authenticator& authenticator);

  // Call it on any I/O thread. The promise lasts as long as the connection.
  kj::Promise<void> serve(OwnStream socket, kj::AsyncIoContext& io, const std::string& address);

 private:
  class Connection;

  const Router& router_;
  const WebGuard& guard_;
  const Authenticator& authenticator_;
  ConnectionQuota untrusted_;
  ByteBudget unread_;
};

// The Via header of the proxy's requests. Every HTTP address refuses them, so that none can loop.
inline constexpr const char* kProxyMark = "1.1 heddle-proxy";

}  // namespace heddle
