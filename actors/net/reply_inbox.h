#pragma once

#include <absl/container/flat_hash_map.h>
#include <kj/async.h>

#include <memory>

#include "actors/runtime/host.h"

namespace heddle {

// Carries actors' replies to one I/O thread. Waking the thread takes a system call on each side, so
// replies that arrive close together share one wake-up.
class ReplyInbox {
 public:
  // The inbox lives as long as any call on this thread holds the pointer.
  static std::shared_ptr<ReplyInbox> of_this_thread();

  ReplyInbox();

  uint64_t expect(kj::PromiseFulfiller<Message>& fulfiller);
  // Any thread may call the port, even after forget(). Only its first message counts.
  Port port_for(uint64_t ticket) const;
  void forget(uint64_t ticket) { expected_.erase(ticket); }

 private:
  struct Shared;

  kj::Promise<void> deliver_for_ever();

  const std::shared_ptr<Shared> shared_;
  uint64_t next_ticket_ = 0;
  absl::flat_hash_map<uint64_t, kj::PromiseFulfiller<Message>*> expected_;
  kj::Promise<void> delivering_;
};

}  // namespace heddle
