#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "actors/net/link/outbox.h"
#include "actors/runtime/host.h"

namespace heddle {

// Which connection holds each node's port. Everything that a link posts to an actor goes under this
// one lock, so no message from an old connection, on any thread, can arrive after the next LinkUp.
class LinkPorts {
 public:
  struct Holder {
    Address port;
    Address actor;
    uint64_t process = 0;
    std::shared_ptr<Outbox> outbox;
  };

  explicit LinkPorts(Host& host) : host_(host) {}

  Host& host() { return host_; }
  std::optional<Holder> holder_of(const Address& port);

  // Cuts off any earlier holder, and posts LinkUp. False if the actor does not exist.
  bool attach(const Holder& holder);
  // Posts LinkDown, unless the holder has been replaced.
  void detach(const Holder& holder);
  // False if the holder has been replaced, or the actor is gone.
  bool deliver(const Holder& holder, std::span<Message> messages);

 private:
  bool holds(const Holder& holder) const;
  void release(const Address& port, const std::string& reason);

  Host& host_;
  std::mutex mutex_;
  absl::flat_hash_map<Address, Holder> holders_;
};

}  // namespace heddle
