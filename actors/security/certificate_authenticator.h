#pragma once

#include <kj/async-io.h>

#include <list>
#include <map>
#include <mutex>

#include "actors/net/authenticator.h"
#include "actors/net/sockets/connection_quota.h"
#include "actors/net/tls/link_tls.h"
#include "policies/model/time.h"

namespace heddle {

struct HandshakeLimits {
  Duration step_within = std::chrono::seconds(10);  // For the first byte, and for the handshake.
  // Each I/O thread starts one handshake at a time, and serves its links for this long in between.
  Duration spacing = std::chrono::milliseconds(1);
  size_t waiting = 16'384;
  // How long a handshake may wait for its turn. It is enough for a large cluster's agents to
  // connect all at once, since a refusal costs both sides a new connection, and less than an agent
  // waits, so that no work is done for one that has given up.
  Duration turn_within = std::chrono::seconds(60);
};

// For the agents' link. An agent that begins with TLS is a node of its certificate's host, from any
// address. Any other must be on loopback, and trusted by `plain`.
class CertificateAuthenticator final : public Authenticator {
 public:
  // `tls` may be null.
  CertificateAuthenticator(std::shared_ptr<LinkTls> tls, std::unique_ptr<Authenticator> plain,
                           const HandshakeLimits& limits = {})
      : tls_(std::move(tls)), plain_(std::move(plain)), limits_(limits) {}

  kj::Promise<Peer> inspect(kj::AsyncIoStream& socket, const std::string& address) const override {
    return plain_->inspect(socket, address);
  }
  // It fails with a sentence for the log.
  kj::Promise<Accepted> secure(Accepted accepted, kj::Timer& timer) const override;
  PrincipalPtr identify(const Peer& peer, const Claim& claim) const override;

 private:
  // The handshakes that wait their turn on one I/O thread. Only that thread touches the list.
  using Queue = std::list<kj::Own<kj::PromiseFulfiller<void>>>;

  kj::Promise<Accepted> shake_hands(Accepted accepted, kj::Timer& timer) const;
  kj::Promise<void> wait_for_turn(kj::Timer& timer) const;
  Queue& queue_of(const kj::Timer& timer) const;

  const std::shared_ptr<LinkTls> tls_;
  const std::unique_ptr<Authenticator> plain_;
  const HandshakeLimits limits_;
  mutable ConnectionQuota waiting_{{.total = limits_.waiting}};
  mutable std::mutex mutex_;
  mutable std::map<const kj::Timer*, Queue> queues_;
};

}  // namespace heddle
