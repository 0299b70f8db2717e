#pragma once

#include <capnp/capability.h>
#include <kj/async-io.h>

#include "actors/net/sockets/endpoint.h"
#include "policies/model/time.h"

namespace heddle {

// Enough for the 16 MiB of `run --ship`, and the command line and environment that come with it.
inline constexpr size_t kMaxFrameBytes = size_t{24} << 20;
// The frame limit for an untrusted peer, which needs only enough to be told that it is refused.
inline constexpr size_t kUntrustedFrameBytes = size_t{64} << 10;
// The largest reply that the manager may send to a client.
inline constexpr size_t kMaxReplyBytes = size_t{1} << 30;

// Cap'n Proto RPC over one stream, with bounded memory: a frame over the limit ends the
// connection, and nothing more is read from a peer that leaves its answers unread.
class RpcConnection {
 public:
  // With `offered`, this is the server's side.
  RpcConnection(kj::Own<kj::AsyncIoStream> stream, kj::Timer& timer, size_t max_incoming_bytes,
                kj::Maybe<capnp::Capability::Client> offered = nullptr);
  ~RpcConnection() noexcept(false);

  // What the server offers.
  capnp::Capability::Client bootstrap();
  kj::Promise<void> on_disconnect();

 private:
  class BoundedStream;
  struct Parts;
  kj::Own<Parts> parts_;
};

kj::Promise<kj::Own<kj::AsyncIoStream>> connect_within(kj::AsyncIoProvider& io,
                                                       const Endpoint& endpoint, Duration limit);

}  // namespace heddle
