#pragma once

#include <kj/async-io.h>

#include "actors/net/http/router.h"
#include "actors/net/http/web_guard.h"
#include "actors/net/sockets/byte_budget.h"
#include "actors/net/sockets/connection_quota.h"

namespace heddle {

// Serves a router's routes, within the limits and behind the checks that docs/reference/ states for
// every HTTP address, in limits.md and security.md. A Listener limits the connections of trusted
// peers.
class HttpServer {
 public:
  // It keeps both references.
  HttpServer(const Router& router, const WebGuard& guard);

  // On any I/O thread. It lasts as long as the connection.
  kj::Promise<void> serve(kj::Own<kj::AsyncIoStream> stream, kj::AsyncIoContext& io,
                          const std::string& peer, std::optional<LocalAccount> account = {});

 private:
  class Connection;

  const Router& router_;
  const WebGuard& guard_;
  ConnectionQuota strangers_;
  ByteBudget unread_;
};

// The Via header of the proxy's requests. Every HTTP address refuses them, so that none can loop.
inline constexpr const char* kProxyMark = "1.1 heddle-proxy";

}  // namespace heddle
