#include "actors/runtime/link/link_greeter.h"

#include <utility>

#include "actors/runtime/link/io_threads.h"
#include "actors/runtime/link/streams.h"

namespace heddle {
namespace {

// A plain link begins with 0, for a frame of one segment.
constexpr kj::byte kTlsHandshakeRecord = 22;

}  // namespace

kj::Promise<LinkGreeter::Greeted> LinkGreeter::greet(kj::Own<kj::AsyncIoStream> socket,
                                                     kj::Timer& timer) {
  auto first = kj::heap<kj::byte>();
  auto arrived = socket->tryRead(first.get(), 1, 1);
  return arrived.exclusiveJoin(fail_after<size_t>(timer, limits_.greet_within, "it sent nothing"))
      .then([this, &timer, first = kj::mv(first),
             socket = kj::mv(socket)](size_t count) mutable -> kj::Promise<Greeted> {
        if (count == 0) return Greeted{};
        auto whole = with_first_byte(*first, kj::mv(socket));
        if (*first == kTlsHandshakeRecord) return shake_hands(kj::mv(whole), timer);
        return Greeted{.stream = kj::mv(whole)};
      });
}

kj::Promise<LinkGreeter::Greeted> LinkGreeter::shake_hands(kj::Own<kj::AsyncIoStream> socket,
                                                           kj::Timer& timer) {
  if (!tls_) return connection_failure("it speaks TLS; set heddle.tls.dir on the manager too");
  const auto turn = take_turn(timer.now());
  if (!turn) return connection_failure("too many TLS handshakes wait; it will try again");
  return timer.atTime(*turn)
      .then([this, &timer, socket = kj::mv(socket)]() mutable {
        return tls_->accept(kj::mv(socket))
            .exclusiveJoin(fail_after<LinkTls::Accepted>(timer, limits_.greet_within,
                                                         "its TLS handshake has stalled"));
      })
      .then([](LinkTls::Accepted node) {
        return Greeted{kj::mv(node.stream), std::move(node.host)};
      });
}

std::optional<kj::TimePoint> LinkGreeter::take_turn(kj::TimePoint now) {
  const std::lock_guard lock(mutex_);
  const kj::Duration spacing = to_kj(limits_.handshake_spacing);
  next_turn_ = kj::max(next_turn_, now);
  if (next_turn_ - now > spacing * limits_.waiting_handshakes) return std::nullopt;
  return std::exchange(next_turn_, next_turn_ + spacing);
}

}  // namespace heddle
