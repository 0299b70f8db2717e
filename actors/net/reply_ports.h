#pragma once

#include <kj/async.h>

#include <atomic>

#include "actors/runtime/host.h"

namespace heddle {

// Return addresses for I/O threads. Each is used for one call, so a late reply cannot be taken for
// another call's.
class ReplyPorts {
 public:
  struct Opened {
    Address address;
    // The first message that comes. Dropping it closes the port.
    kj::Promise<Message> reply;
  };

  explicit ReplyPorts(Host& host);

  Opened open();
  Host& host() const { return host_; }

 private:
  Host& host_;
  std::atomic<uint64_t> next_name_;
};

}  // namespace heddle
