#include "actors/net/sockets/listener.h"

#include <fmt/core.h>
#include <kj/debug.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <array>
#include <cstring>
#include <memory>

#include "policies/model/input_error.h"

namespace heddle {
namespace {

constexpr int kSocketOptionOn = 1;

kj::AutoCloseFd bind_and_listen(const Endpoint& endpoint, std::string_view key) {
  const auto refusal = [&](const char* cause, std::string_view remedy) {
    return InputError(fmt::format("cannot listen on {}: {}; {}set {} to another address",
                                  endpoint.to_string(), cause, remedy, key));
  };
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const std::string port = std::to_string(endpoint.port);
  if (const int error = getaddrinfo(endpoint.host.c_str(), port.c_str(), &hints, &found)) {
    throw refusal(gai_strerror(error), "");
  }
  KJ_DEFER(freeaddrinfo(found));
  // A name with both kinds of address means IPv4, as it does in Hadoop.
  const addrinfo* chosen = found;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = found;

  kj::AutoCloseFd fd(socket(chosen->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (fd.get() < 0 ||
      setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &kSocketOptionOn, sizeof(kSocketOptionOn)) != 0 ||
      bind(fd, chosen->ai_addr, chosen->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0) {
    const int error = errno;
    throw refusal(std::strerror(error), error == EADDRINUSE ? "stop what listens there, or " : "");
  }
  return fd;
}

}  // namespace

Endpoint numeric_endpoint(const sockaddr& address, socklen_t length) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  KJ_ASSERT(getnameinfo(&address, length, host.data(), host.size(), port.data(), port.size(),
                        NI_NUMERICHOST | NI_NUMERICSERV) == 0);
  std::string_view text = host.data();
  constexpr std::string_view kMappedIpv4 = "::ffff:";
  if (text.starts_with(kMappedIpv4) && text.find('.') != text.npos) {
    text.remove_prefix(kMappedIpv4.size());
  }
  return {std::string(text.substr(0, text.find('%'))),
          static_cast<uint16_t>(std::stoi(port.data()))};
}

std::string peer_address_of(kj::AsyncIoStream& socket) {
  sockaddr_storage storage{};
  auto& peer = reinterpret_cast<sockaddr&>(storage);
  socklen_t length = sizeof(storage);
  socket.getpeername(&peer, &length);
  return numeric_endpoint(peer, length).host;
}

class Listener::Acceptor final : private kj::TaskSet::ErrorHandler {
 public:
  Acceptor(Listener& listener, kj::AsyncIoContext& io, Serve serve)
      : listener_(listener),
        timer_(io.provider->getTimer()),
        receiver_(io.lowLevelProvider->wrapListenSocketFd(listener.socket_.get())),
        serve_(std::move(serve)) {}

  kj::Promise<void> run() {
    return kj::evalNow([this] { return receiver_->accept(); })
        .then(
            [this](kj::Own<kj::AsyncIoStream> stream) {
              connections_.add(kj::evalNow([&] { return take(kj::mv(stream)); }));
              return kj::evalLast([] {});  // A flood of connections must not starve the open ones.
            },
            // Out of descriptors, most likely. That passes as connections close.
            [this](kj::Exception&&) { return timer_.afterDelay(100 * kj::MILLISECONDS); })
        .then([this] { return run(); });
  }

 private:
  kj::Promise<void> take(kj::Own<kj::AsyncIoStream> stream) {
    const std::string peer = peer_address_of(*stream);
    // A process on this machine can come from any loopback address, so those are not told apart.
    auto seat = is_loopback_address(peer) ? listener_.connections_.admit()
                                          : listener_.connections_.admit(peer);
    if (!seat) return kj::READY_NOW;
    stream->setsockopt(IPPROTO_TCP, TCP_NODELAY, &kSocketOptionOn, sizeof(kSocketOptionOn));
    return serve_(kj::mv(stream), peer).attach(kj::mv(seat));
  }

  // A connection's failure is its own end, and its server has logged what is worth logging.
  void taskFailed(kj::Exception&&) override {}

  Listener& listener_;
  kj::Timer& timer_;
  kj::Own<kj::ConnectionReceiver> receiver_;
  Serve serve_;
  kj::TaskSet connections_{*this};
};

Listener::Listener(const Endpoint& endpoint, std::string_view key, int max_connections)
    : endpoint_(endpoint),
      socket_(bind_and_listen(endpoint, key)),
      connections_({.total = static_cast<size_t>(max_connections),
                    .per_address = static_cast<size_t>(max_connections + 1) / 2}) {
  sockaddr_storage bound{};
  socklen_t length = sizeof(bound);
  KJ_SYSCALL(getsockname(socket_, reinterpret_cast<sockaddr*>(&bound), &length));
  endpoint_.port = numeric_endpoint(reinterpret_cast<sockaddr&>(bound), length).port;
}

kj::Promise<void> Listener::accept(kj::AsyncIoContext& io, Serve serve) {
  auto acceptor = kj::heap<Acceptor>(*this, io, std::move(serve));
  auto running = acceptor->run();
  return running.attach(kj::mv(acceptor));
}

}  // namespace heddle
