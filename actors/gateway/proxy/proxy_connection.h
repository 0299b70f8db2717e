#pragma once

#include <kj/async-io.h>

#include <memory>
#include <vector>

#include "actors/net/sockets/endpoint.h"

namespace heddle {

// Where an application's pages may be. A master could otherwise have the manager fetch from any
// address that the manager can reach.
struct PagePlaces {
  static constexpr std::string_view kNetworksKey = "heddle.web.proxy-networks";

  std::vector<std::string> hosts;     // Names and IP addresses.
  std::vector<std::string> networks;  // CIDR blocks.
};

// Fails unless the server's address is in one of the places.
// Connects from the address of `source_host`, if that is one of this machine's and can reach the
// server: a master's filter (Hadoop's AmIpFilter) knows the proxy by that address alone.
// The names are looked up on a thread that nobody waits for, which holds `permit` while it runs.
kj::Promise<kj::Own<kj::AsyncIoStream>> connect_from(kj::AsyncIoContext& io,
                                                     const std::string& source_host,
                                                     const Endpoint& server,
                                                     const PagePlaces& places,
                                                     std::shared_ptr<void> permit);

}  // namespace heddle
