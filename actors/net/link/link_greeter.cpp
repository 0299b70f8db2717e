#include "actors/net/link/link_greeter.h"

#include <utility>

#include "actors/net/sockets/io_threads.h"
#include "actors/net/sockets/streams.h"

namespace heddle {
namespace {

// A plain link begins with 0, for a frame of one segment.
constexpr kj::byte kTlsHandshakeRecord = 22;
// A look serves at most 16 sockets, and a handshake costs as much as dozens of heartbeats. With
// this many between handshakes, a thread that has fallen behind gives most of its time to its
// links.
constexpr int kLooksBetweenHandshakes = 16;

// A timer fires only after the thread has looked at its sockets. With none ready, that is quick.
kj::Promise<void> look_at_sockets(kj::Timer& timer, int looks) {
  if (looks == 0) return kj::READY_NOW;
  return timer.atTime(timer.now()).then([&timer, looks] {
    return look_at_sockets(timer, looks - 1);
  });
}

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
  return wait_for_turn(timer)
      .then([this, &timer, socket = kj::mv(socket)]() mutable {
        return tls_->accept(kj::mv(socket))
            .exclusiveJoin(fail_after<LinkTls::Accepted>(timer, limits_.greet_within,
                                                         "its TLS handshake has stalled"));
      })
      .then([](LinkTls::Accepted node) {
        return Greeted{kj::mv(node.stream), std::move(node.host)};
      });
}

kj::Promise<void> LinkGreeter::wait_for_turn(kj::Timer& timer) {
  const char* const crowded = "too many TLS handshakes wait; it will try again";
  auto seat = waiting_.admit();
  if (!seat) return connection_failure(crowded);
  Line& line = line_of(timer);
  auto first = kj::newPromiseAndFulfiller<void>();
  if (line.empty()) first.fulfiller->fulfill();
  auto leave = kj::defer([&line, place = line.insert(line.end(), kj::mv(first.fulfiller))] {
    line.erase(place);
    if (!line.empty()) line.front()->fulfill();
  });
  return first.promise
      .then([this, &timer] { return timer.afterDelay(to_kj(limits_.handshake_spacing)); })
      .then([&timer] { return look_at_sockets(timer, kLooksBetweenHandshakes); })
      .exclusiveJoin(fail_after(timer, limits_.turn_within, crowded))
      .attach(kj::mv(leave), kj::mv(seat));
}

LinkGreeter::Line& LinkGreeter::line_of(const kj::Timer& timer) {
  const std::lock_guard lock(mutex_);
  return lines_[&timer];
}

}  // namespace heddle
