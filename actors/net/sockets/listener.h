#pragma once

#include <kj/async-io.h>
#include <kj/io.h>

#include <functional>

#include "actors/net/sockets/connection_quota.h"
#include "actors/net/sockets/endpoint.h"

namespace heddle {

// A bound TCP socket, from which any number of I/O threads accept.
class Listener {
 public:
  // Gets a stream and its peer's IP address. The connection lasts as long as the promise.
  using Serve = std::function<kj::Promise<void>(kj::Own<kj::AsyncIoStream>, const std::string&)>;

  // No address off loopback may hold more than half of the connections. Throws InputError that
  // names the address and `key`.
  Listener(const Endpoint& endpoint, std::string_view key, int max_connections);

  // With the port that was really bound.
  const Endpoint& endpoint() const { return endpoint_; }

  // Accepts on this thread for ever. A connection past the limit is closed at once.
  kj::Promise<void> accept(kj::AsyncIoContext& io, Serve serve);
  // The same for a server whose serve() takes the stream, a timer and the peer's address.
  template <class Server>
  kj::Promise<void> accept_for(kj::AsyncIoContext& io, Server& server) {
    return accept(io, [&io, &server](kj::Own<kj::AsyncIoStream> stream, const std::string& peer) {
      return server.serve(kj::mv(stream), io.provider->getTimer(), peer);
    });
  }

 private:
  class Acceptor;

  Endpoint endpoint_;
  kj::AutoCloseFd socket_;
  ConnectionQuota connections_;
};

// The IP address at the other end.
std::string peer_address_of(kj::AsyncIoStream& socket);

}  // namespace heddle
