#include "actors/security/certificate_authenticator.h"

#include <fmt/core.h>

#include <utility>

#include "actors/net/rpc/remote_error.h"
#include "actors/net/sockets/endpoint.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/net/sockets/streams.h"
#include "actors/security/principal.h"
#include "policies/config/keys/daemon_keys.h"
#include "policies/config/site/host_names.h"

namespace heddle {
namespace {

// A plain link begins with 0, for a frame of one segment.
constexpr char kTlsHandshakeRecord = 22;
// Each poll of the event loop serves at most 16 sockets, and a handshake costs as much as dozens of
// heartbeats. With this many polls between handshakes, a thread that has fallen behind gives most
// of its time to its links.
constexpr int kPollsBetweenHandshakes = 16;

// A timer fires only after the thread has polled its sockets. With none ready, that is quick.
kj::Promise<void> poll_sockets(kj::Timer& timer, int polls) {
  if (polls == 0) return kj::READY_NOW;
  return timer.atTime(timer.now()).then([&timer, polls] { return poll_sockets(timer, polls - 1); });
}

}  // namespace

kj::Promise<Accepted> CertificateAuthenticator::secure(Accepted accepted, kj::Timer& timer) const {
  auto arrived = read_first_byte(*accepted.stream)
                     .exclusiveJoin(fail_after<std::optional<char>>(timer, limits_.step_within,
                                                                    "it sent nothing"));
  return arrived.then([this, &timer, accepted = std::move(accepted)](
                          std::optional<char> first) mutable -> kj::Promise<Accepted> {
    if (!first) return Accepted{};
    accepted.stream = with_prefix({*first}, kj::mv(accepted.stream));
    if (*first == kTlsHandshakeRecord) return shake_hands(std::move(accepted), timer);
    const std::string& address = accepted.peer.principal->address;
    if (!is_loopback_address(address)) accepted.peer.refusal = plain_link_refusal(address);
    return std::move(accepted);
  });
}

PrincipalPtr CertificateAuthenticator::identify(const Peer& peer, const Claim& claim) const {
  if (peer.refusal) hadoop::refuse(hadoop::errors::kAccessControl, *peer.refusal);
  const std::optional<std::string>& certified = peer.principal->host;
  if (!certified || *certified == comparable_host(claim.host)) return peer.principal;
  hadoop::refuse(hadoop::errors::kAccessControl,
                 fmt::format("the certificate of {0} does not speak for {1}; make one with `heddle "
                             "certificates --node {1}`",
                             *certified, claim.host));
}

kj::Promise<Accepted> CertificateAuthenticator::shake_hands(Accepted accepted,
                                                            kj::Timer& timer) const {
  if (!tls_)
    return connection_failure(
        fmt::format("it speaks TLS; set {} on the manager too", keys::kTlsFolder));
  auto shaking =
      wait_for_turn(timer).then([this, &timer, socket = kj::mv(accepted.stream)]() mutable {
        return tls_->accept(kj::mv(socket))
            .exclusiveJoin(fail_after<LinkTls::Certified>(timer, limits_.step_within,
                                                          "its TLS handshake has stalled"));
      });
  return shaking.then([accepted = std::move(accepted)](LinkTls::Certified node) mutable {
    accepted.stream = kj::mv(node.stream);
    accepted.set_proved(std::make_shared<const Principal>(
        Principal{.address = accepted.peer.principal->address, .host = std::move(node.host)}));
    return std::move(accepted);
  });
}

kj::Promise<void> CertificateAuthenticator::wait_for_turn(kj::Timer& timer) const {
  const char* const crowded = "too many TLS handshakes wait; it will try again";
  auto permit = waiting_.admit();
  if (!permit) return connection_failure(crowded);
  Queue& queue = queue_of(timer);
  auto first = kj::newPromiseAndFulfiller<void>();
  if (queue.empty()) first.fulfiller->fulfill();
  auto leave = kj::defer([&queue, place = queue.insert(queue.end(), kj::mv(first.fulfiller))] {
    queue.erase(place);
    if (!queue.empty()) queue.front()->fulfill();
  });
  return first.promise.then([this, &timer] { return timer.afterDelay(to_kj(limits_.spacing)); })
      .then([&timer] { return poll_sockets(timer, kPollsBetweenHandshakes); })
      .exclusiveJoin(fail_after(timer, limits_.turn_within, crowded))
      .attach(kj::mv(leave), kj::mv(permit));
}

CertificateAuthenticator::Queue& CertificateAuthenticator::queue_of(const kj::Timer& timer) const {
  const std::lock_guard lock(mutex_);
  return queues_[&timer];
}

}  // namespace heddle
