#include "actors/net/sockets/listener.h"

#include <fmt/core.h>
#include <kj/debug.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cstring>

#include "actors/net/sockets/host_addresses.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

constexpr int kSocketOptionOn = 1;

kj::AutoCloseFd bind_and_listen(const Endpoint& endpoint, std::string_view key) {
  const auto refusal = [&](const char* cause, std::string_view remedy) {
    return InputError(fmt::format("cannot listen on {}: {}; {}set {} to another address",
                                  endpoint.to_string(), cause, remedy, key));
  };
  const ResolvedHost found = resolve_host(endpoint);
  if (found.all.empty()) throw refusal(found.failure, "");
  const SocketAddress& chosen = found.all.front();

  kj::AutoCloseFd fd(socket(chosen.family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (fd.get() < 0 ||
      setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &kSocketOptionOn, sizeof(kSocketOptionOn)) != 0 ||
      bind(fd, chosen.get(), chosen.length) != 0 || listen(fd, SOMAXCONN) != 0) {
    const int error = errno;
    throw refusal(std::strerror(error), error == EADDRINUSE ? "stop what listens there, or " : "");
  }
  return fd;
}

}  // namespace

std::string peer_address_of(kj::AsyncIoStream& socket) {
  SocketAddress peer;
  socket.getpeername(peer.get(), &peer.length);
  return peer.numeric().host;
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
    auto permit = is_loopback_address(peer) ? listener_.connections_.admit()
                                            : listener_.connections_.admit(peer);
    if (!permit) return kj::READY_NOW;
    stream->setsockopt(IPPROTO_TCP, TCP_NODELAY, &kSocketOptionOn, sizeof(kSocketOptionOn));
    return serve_(kj::mv(stream), peer).attach(kj::mv(permit));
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
  SocketAddress bound;
  KJ_SYSCALL(getsockname(socket_, bound.get(), &bound.length));
  endpoint_.port = bound.numeric().port;
}

kj::Promise<void> Listener::accept(kj::AsyncIoContext& io, Serve serve) {
  auto acceptor = kj::heap<Acceptor>(*this, io, std::move(serve));
  auto running = acceptor->run();
  return running.attach(kj::mv(acceptor));
}

}  // namespace heddle
