#include "actors/net/sockets/host_addresses.h"

#include <kj/debug.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace heddle {

Endpoint SocketAddress::numeric() const {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  KJ_ASSERT(getnameinfo(get(), length, host.data(), host.size(), port.data(), port.size(),
                        NI_NUMERICHOST | NI_NUMERICSERV) == 0);
  std::string_view text = host.data();
  constexpr std::string_view kMappedIpv4 = "::ffff:";
  if (text.starts_with(kMappedIpv4) && text.find('.') != text.npos) {
    text.remove_prefix(kMappedIpv4.size());
  }
  return {std::string(text.substr(0, text.find('%'))),
          static_cast<uint16_t>(std::stoi(port.data()))};
}

ResolvedHost resolve_host(const Endpoint& endpoint, int family) {
  const addrinfo hints{
      .ai_flags = AI_NUMERICSERV | AI_CANONNAME, .ai_family = family, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const std::string port = std::to_string(endpoint.port);
  if (const int error = getaddrinfo(endpoint.host.c_str(), port.c_str(), &hints, &found)) {
    return {.failure = gai_strerror(error)};
  }
  KJ_DEFER(freeaddrinfo(found));
  std::vector<SocketAddress> all;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    all.push_back({.length = each->ai_addrlen});
    std::memcpy(all.back().get(), each->ai_addr, each->ai_addrlen);
  }
  std::ranges::stable_partition(all, [](const auto& each) { return each.family() == AF_INET; });
  return {.all = std::move(all),
          .canonical_name = found->ai_canonname != nullptr ? found->ai_canonname : ""};
}

}  // namespace heddle
