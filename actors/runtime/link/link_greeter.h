#pragma once

#include <kj/async-io.h>

#include <mutex>

#include "actors/runtime/link/link_limits.h"
#include "actors/runtime/link/link_tls.h"

namespace heddle {

// Finds out who has connected to the agents' address, which takes both TLS and plain links.
class LinkGreeter {
 public:
  struct Greeted {
    kj::Own<kj::AsyncIoStream> stream;          // Null if the peer left without a word.
    std::optional<std::string> certified_host;  // None for a plain link.
  };

  // `tls` may be null.
  LinkGreeter(std::shared_ptr<LinkTls> tls, const LinkLimits& limits)
      : tls_(std::move(tls)), limits_(limits) {}

  // On any I/O thread. It fails with a sentence for the log.
  kj::Promise<Greeted> greet(kj::Own<kj::AsyncIoStream> socket, kj::Timer& timer);

 private:
  kj::Promise<Greeted> shake_hands(kj::Own<kj::AsyncIoStream> socket, kj::Timer& timer);
  // When a handshake may start. None if too many wait already.
  std::optional<kj::TimePoint> take_turn(kj::TimePoint now);

  const std::shared_ptr<LinkTls> tls_;
  const LinkLimits limits_;
  std::mutex mutex_;
  kj::TimePoint next_turn_ = kj::origin<kj::TimePoint>();
};

}  // namespace heddle
