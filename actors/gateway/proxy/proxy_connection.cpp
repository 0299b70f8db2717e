#include "actors/gateway/proxy/proxy_connection.h"

#include <fmt/core.h>
#include <kj/debug.h>
#include <netdb.h>
#include <netinet/in.h>

#include <thread>

#include "actors/net/sockets/io_threads.h"
#include "actors/net/sockets/listener.h"
#include "policies/model/access_rules.h"

namespace heddle {
namespace {

using FoundAddresses = std::shared_ptr<addrinfo>;

struct PreparedSocket {
  kj::AutoCloseFd socket;
  FoundAddresses server;
};

// IPv4 if the name has both kinds, as in Hadoop. Null if it has none.
FoundAddresses look_up_host(const Endpoint& endpoint, int family) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_family = family, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const std::string port = std::to_string(endpoint.port);
  if (getaddrinfo(endpoint.host.c_str(), port.c_str(), &hints, &found) != 0) return nullptr;
  const FoundAddresses all(found, freeaddrinfo);
  while (found != nullptr && found->ai_family != AF_INET) found = found->ai_next;
  return found != nullptr ? FoundAddresses(all, found) : all;
}

std::string text_of(const addrinfo& address) {
  return numeric_endpoint(*address.ai_addr, address.ai_addrlen).host;
}

bool is_loopback(const addrinfo& address) { return is_loopback_address(text_of(address)); }

bool is_among(const PagePlaces& places, const addrinfo& server) {
  const std::string address = text_of(server);
  for (const std::string& network : places.networks) {
    if (block_contains(network, address)) return true;
  }
  for (const std::string& host : places.hosts) {
    const FoundAddresses found = look_up_host({host, 0}, server.ai_family);
    for (const addrinfo* each = found.get(); each != nullptr; each = each->ai_next) {
      // All loopback addresses are one machine.
      if (text_of(*each) == address || (is_loopback(*each) && is_loopback(server))) return true;
    }
  }
  return false;
}

PreparedSocket prepare_socket(const std::string& source_host, const Endpoint& endpoint,
                              const PagePlaces& places) {
  FoundAddresses server = look_up_host(endpoint, AF_UNSPEC);
  if (!server) kj::throwFatalException(connection_failure("its host's name is not known"));
  if (!is_among(places, *server)) {
    kj::throwFatalException(connection_failure(
        fmt::format("{} is neither its master's node nor the machine that submitted it; to allow "
                    "it, add its network to {}",
                    text_of(*server), PagePlaces::kNetworksKey)));
  }
  int descriptor = -1;
  KJ_SYSCALL(descriptor = socket(server->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const FoundAddresses source = look_up_host({source_host, 0}, server->ai_family);
  if (source && (!is_loopback(*source) || is_loopback(*server))) {
    // It fails for a load balancer's address, and then the kernel chooses.
    std::ignore = bind(descriptor, source->ai_addr, source->ai_addrlen);
  }
  return {kj::AutoCloseFd(descriptor), std::move(server)};
}

}  // namespace

kj::Promise<kj::Own<kj::AsyncIoStream>> connect_from(kj::AsyncIoContext& io,
                                                     const std::string& source_host,
                                                     const Endpoint& server,
                                                     const PagePlaces& places,
                                                     std::shared_ptr<void> permit) {
  auto pair = kj::newPromiseAndCrossThreadFulfiller<PreparedSocket>();
  const auto done = std::make_shared<decltype(pair.fulfiller)>(kj::mv(pair.fulfiller));
  std::thread([source_host, server, places, permit = std::move(permit), done] {
    (*done)->rejectIfThrows([&] { (*done)->fulfill(prepare_socket(source_host, server, places)); });
  }).detach();
  return pair.promise.then([&io](PreparedSocket ready) {
    return io.lowLevelProvider->wrapConnectingSocketFd(kj::mv(ready.socket), ready.server->ai_addr,
                                                       ready.server->ai_addrlen);
  });
}

}  // namespace heddle
