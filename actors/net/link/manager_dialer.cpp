#include "actors/net/link/manager_dialer.h"

#include <fmt/core.h>

#include <utility>

#include "actors/net/sockets/io_threads.h"
#include "actors/net/sockets/listener.h"
#include "actors/net/sockets/socket_owner.h"
#include "actors/net/sockets/streams.h"

namespace heddle {
namespace {

using DialedStream = kj::Own<kj::AsyncIoStream>;

constexpr kj::Duration kResolvedFor = 5 * kj::SECONDS;
constexpr Duration kResolveWithin = std::chrono::seconds(15);
// Short, as the kernel's own repeats of a lost attempt grow ever rarer.
constexpr Duration kConnectWithin = std::chrono::seconds(2);
// With its wait for a turn, when every agent has come at once.
constexpr Duration kHandshakeWithin = std::chrono::seconds(75);
// A held join has no other sign of life.
constexpr auto kProbeManagerAfter = std::chrono::seconds(2);
constexpr auto kManagerSilentFor = std::chrono::seconds(10);

// A closed port costs its machine almost nothing, so it is tried often however long it stays so.
constexpr kj::Duration kClosedPortPause = 300 * kj::MILLISECONDS;
// A connection costs the manager a handshake, so those that keep failing are made ever more rarely.
constexpr kj::Duration kFirstPause = 20 * kj::MILLISECONDS;
constexpr kj::Duration kLongestPause = 5 * kj::SECONDS;
constexpr kj::Duration kSoundAfter = 1 * kj::SECONDS;

}  // namespace

kj::Promise<void> ManagerDialer::run(Use use, OnUnsafe on_unsafe) {
  use_ = std::move(use);
  on_unsafe_ = std::move(on_unsafe);
  return dial();
}

kj::Promise<void> ManagerDialer::dial() {
  connected_at_.reset();
  linked_ = false;
  return kj::evalNow([this] { return resolve(); })
      .then([this] {
        return address_->connect().exclusiveJoin(
            fail_after<DialedStream>(timer_, kConnectWithin, "connecting timed out"));
      })
      .then([this](DialedStream socket) { return secure(kj::mv(socket)); })
      .then([this](DialedStream stream) { return use_(kj::mv(stream)); })
      .catch_([this](kj::Exception&& failure) { note_failure(cause_of(failure)); })
      .then([this] { return timer_.afterDelay(next_pause()); })
      .then([this] { return dial(); });
}

// The last answer serves while the name service fails.
kj::Promise<void> ManagerDialer::resolve() {
  if (address_.get() != nullptr && timer_.now() - resolved_at_ < kResolvedFor) return kj::READY_NOW;
  using Found = kj::Own<kj::NetworkAddress>;
  return io_.getNetwork()
      .parseAddress(kj::str(manager_.to_string()))
      .exclusiveJoin(fail_after<Found>(timer_, kResolveWithin, "the name service is silent"))
      .then([this](Found found) { address_ = kj::mv(found); }, [](kj::Exception&&) {})
      .then([this]() -> kj::Promise<void> {
        resolved_at_ = timer_.now();
        if (address_.get() == nullptr) return connection_failure("the host name does not resolve");
        return kj::READY_NOW;
      });
}

kj::Promise<DialedStream> ManagerDialer::secure(DialedStream socket) {
  connected_at_ = timer_.now();
  keep_alive(*socket, kProbeManagerAfter, kManagerSilentFor);
  if (tls_ != nullptr) {
    return tls_->connect(kj::mv(socket), manager_.host)
        .exclusiveJoin(
            fail_after<DialedStream>(timer_, kHandshakeWithin, "the TLS handshake timed out"));
  }
  const std::string peer = peer_address_of(*socket);
  if (!is_loopback_address(peer)) {
    on_unsafe_(plain_link_refusal(peer));
    return connection_failure(plain_link_refusal(peer));
  }
  if (accounts_ == nullptr) return socket;
  const auto objection = accounts_->objection_to(owner_of_server(*socket).id);
  if (objection) return connection_failure(*objection);
  return socket;
}

// Jittered, so that a cluster's agents do not all return in the same instant.
kj::Duration ManagerDialer::next_pause() {
  const bool sound =
      !connected_at_ || timer_.now() - *connected_at_ > (linked_ ? backoff_ : kSoundAfter);
  backoff_ = sound ? kFirstPause : kj::min(kj::max(backoff_ * 2, kFirstPause), kLongestPause);
  kj::Duration pause = connected_at_ ? backoff_ : kClosedPortPause;
  if (address_.get() == nullptr) pause = kResolvedFor;
  return pause * std::uniform_int_distribution<int64_t>(50, 100)(random_) / 100;
}

void ManagerDialer::note_link() {
  linked_ = true;
  last_failure_.clear();
  host_.log(LogLevel::info, fmt::format("connected to the manager at {}{}", manager_.to_string(),
                                        tls_ != nullptr ? ", by TLS" : ""));
}

void ManagerDialer::note_failure(const std::string& cause) {
  if (std::exchange(last_failure_, cause) == cause) return;
  host_.log(LogLevel::warning,
            fmt::format("no link to the manager at {} (heddle.manager.agent-address): {}; trying "
                        "again",
                        manager_.to_string(), cause));
}

}  // namespace heddle
