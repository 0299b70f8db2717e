#pragma once

#include <kj/async-io.h>

#include <memory>
#include <vector>

#include "actors/net/sockets/endpoint.h"

namespace heddle {

// The addresses from which the proxy may fetch an application's pages. A master could otherwise
// make the manager fetch from any address that the manager can reach.
struct AllowedServers {
  std::vector<std::string> hosts;     // Names and IP addresses.
  std::vector<std::string> networks;  // CIDR blocks.
};

// Fails unless the server's address is in `allowed`. Connects from the address of `source_host`, if
// that is one of this machine's and can reach the server, since a master's filter (Hadoop's
// AmIpFilter) recognizes the proxy by that address alone. Names are resolved on a detached thread,
// which holds `permit` while it runs so that such threads are bounded.
kj::Promise<kj::Own<kj::AsyncIoStream>> connect_from(kj::AsyncIoContext& io,
                                                     const std::string& source_host,
                                                     const Endpoint& server,
                                                     const AllowedServers& allowed,
                                                     std::shared_ptr<void> permit);

}  // namespace heddle
