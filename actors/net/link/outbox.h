#pragma once

#include <kj/async.h>

#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "actors/net/link/link_limits.h"
#include "messages/message.h"

namespace heddle {

// The messages that wait to cross one connection. Any thread may add; only the connection's takes.
class Outbox {
 public:
  struct Batch {
    std::vector<Message> messages;
    // To be fulfilled with true once the peer has acknowledged the batch.
    std::vector<kj::Own<kj::CrossThreadPromiseFulfiller<bool>>> probes;
  };

  // `on_close` is rejected with the reason when the outbox closes.
  Outbox(const LinkLimits& limits, kj::Own<kj::CrossThreadPromiseFulfiller<void>> on_close)
      : limits_(limits), on_close_(kj::mv(on_close)) {}

  // If the message exceeds a limit, this closes the outbox, and so the connection.
  void push(const Message& message);
  // Forces a batch out, and tells whether the peer acknowledged it.
  kj::Promise<bool> probe();
  // Discards the waiting messages, and any that are pushed later.
  void close(const std::string& reason);

  // Resolves when there is a batch to take.
  kj::Promise<void> ready();
  Batch take();

 private:
  void close_locked(const std::string& reason);
  void wake_locked();

  const LinkLimits limits_;
  std::mutex mutex_;
  std::deque<Message> messages_;
  size_t queued_bytes_ = 0;
  size_t queued_archives_ = 0;
  std::vector<kj::Own<kj::CrossThreadPromiseFulfiller<bool>>> probes_;
  kj::Own<kj::CrossThreadPromiseFulfiller<void>> waiter_;
  kj::Own<kj::CrossThreadPromiseFulfiller<void>> on_close_;
  bool closed_ = false;
};

}  // namespace heddle
