#pragma once

#include <kj/async-io.h>

#include <memory>

#include "actors/gateway/manager_calls.h"
#include "actors/net/http/http_server.h"

namespace heddle {

// The web address: /metrics, YARN's REST API and the applications' own pages. See
// docs/reference/rest-api.md.
class WebService {
 public:
  WebService(ManagerCalls& calls, ReplyPorts& reply_ports, const WebGuard& guard);
  ~WebService();

  // Call it on any I/O thread. A long list takes milliseconds to write, so prefer a thread that
  // serves no heartbeats.
  kj::Promise<void> serve(kj::Own<kj::AsyncIoStream> stream, kj::AsyncIoContext& io,
                          const std::string& peer, std::optional<LocalAccount> account = {});

 private:
  struct Routes;
  std::unique_ptr<Routes> routes_;
  HttpServer server_;
};

}  // namespace heddle
