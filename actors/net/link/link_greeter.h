#pragma once

#include <kj/async-io.h>

#include <list>
#include <map>
#include <mutex>

#include "actors/net/link/link_limits.h"
#include "actors/net/tls/link_tls.h"

namespace heddle {

// Finds out who has connected to the agents' address, which takes both TLS and plain links.
class LinkGreeter {
 public:
  struct Greeted {
    kj::Own<kj::AsyncIoStream> stream;          // Null if the peer closed without sending anything.
    std::optional<std::string> certified_host;  // None for a plain link.
  };

  // `tls` may be null.
  LinkGreeter(std::shared_ptr<LinkTls> tls, const LinkLimits& limits)
      : tls_(std::move(tls)), limits_(limits) {}

  // On any I/O thread. It fails with a sentence for the log.
  kj::Promise<Greeted> greet(kj::Own<kj::AsyncIoStream> socket, kj::Timer& timer);

 private:
  // The handshakes that wait their turn on one I/O thread. Only that thread touches the list.
  using Line = std::list<kj::Own<kj::PromiseFulfiller<void>>>;

  kj::Promise<Greeted> shake_hands(kj::Own<kj::AsyncIoStream> socket, kj::Timer& timer);
  kj::Promise<void> wait_for_turn(kj::Timer& timer);
  Line& line_of(const kj::Timer& timer);

  const std::shared_ptr<LinkTls> tls_;
  const LinkLimits limits_;
  ConnectionQuota waiting_{{.total = limits_.waiting_handshakes}};
  std::mutex mutex_;
  std::map<const kj::Timer*, Line> lines_;
};

}  // namespace heddle
