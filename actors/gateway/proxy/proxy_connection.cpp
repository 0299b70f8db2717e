#include "actors/gateway/proxy/proxy_connection.h"

#include <fmt/core.h>
#include <kj/debug.h>

#include <thread>

#include "actors/net/sockets/host_addresses.h"
#include "actors/net/sockets/io_threads.h"
#include "policies/config/keys/daemon_keys.h"
#include "policies/model/access_rules.h"

namespace heddle {
namespace {

struct PreparedSocket {
  kj::AutoCloseFd socket;
  SocketAddress server;
};

bool is_loopback(const SocketAddress& address) {
  return is_loopback_address(address.numeric().host);
}

bool is_among(const AllowedServers& allowed, const SocketAddress& server) {
  const std::string address = server.numeric().host;
  for (const std::string& network : allowed.networks) {
    if (block_contains(network, address)) return true;
  }
  for (const std::string& host : allowed.hosts) {
    for (const SocketAddress& each : resolve_host({host, 0}, server.family()).all) {
      // All loopback addresses are one machine.
      if (each.numeric().host == address || (is_loopback(each) && is_loopback(server))) return true;
    }
  }
  return false;
}

PreparedSocket prepare_socket(const std::string& source_host, const Endpoint& endpoint,
                              const AllowedServers& allowed) {
  const auto servers = resolve_host(endpoint).all;
  if (servers.empty()) kj::throwFatalException(connection_failure("its host's name is not known"));
  const SocketAddress& server = servers.front();
  if (!is_among(allowed, server)) {
    kj::throwFatalException(connection_failure(
        fmt::format("{} is neither its master's node nor the machine that submitted it; to allow "
                    "it, add its network to {}",
                    server.numeric().host, keys::kProxyNetworks)));
  }
  int descriptor = -1;
  KJ_SYSCALL(descriptor = socket(server.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  const auto sources = resolve_host({source_host, 0}, server.family()).all;
  if (!sources.empty() && (!is_loopback(sources.front()) || is_loopback(server))) {
    // It fails for a load balancer's address, and then the kernel chooses.
    std::ignore = bind(descriptor, sources.front().get(), sources.front().length);
  }
  return {kj::AutoCloseFd(descriptor), server};
}

}  // namespace

kj::Promise<kj::Own<kj::AsyncIoStream>> connect_from(kj::AsyncIoContext& io,
                                                     const std::string& source_host,
                                                     const Endpoint& server,
                                                     const AllowedServers& allowed,
                                                     std::shared_ptr<void> permit) {
  auto pair = kj::newPromiseAndCrossThreadFulfiller<PreparedSocket>();
  const auto done = std::make_shared<decltype(pair.fulfiller)>(kj::mv(pair.fulfiller));
  std::thread([source_host, server, allowed, permit = std::move(permit), done] {
    (*done)->rejectIfThrows(
        [&] { (*done)->fulfill(prepare_socket(source_host, server, allowed)); });
  }).detach();
  return pair.promise.then([&io](PreparedSocket ready) {
    return io.lowLevelProvider->wrapConnectingSocketFd(kj::mv(ready.socket), ready.server.get(),
                                                       ready.server.length);
  });
}

}  // namespace heddle
