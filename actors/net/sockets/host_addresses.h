#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

#include "actors/net/sockets/endpoint.h"

namespace heddle {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t length = sizeof(storage);

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  int family() const { return storage.ss_family; }
  // An IPv4-mapped IPv6 address comes back as plain IPv4.
  Endpoint numeric() const;
};

struct ResolvedHost {
  std::vector<SocketAddress> all;  // IPv4 first, since Hadoop prefers it.
  std::string canonical_name;
  const char* failure = nullptr;  // Why there are none.
};

// It may wait for DNS. KJ's resolver would need an event loop, and keeps the addresses to itself.
ResolvedHost resolve_host(const Endpoint& endpoint, int family = AF_UNSPEC);

}  // namespace heddle
