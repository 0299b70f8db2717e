#include "actors/net/link/outbox.h"

#include <fmt/core.h>

#include <utility>

#include "actors/net/link/rpc_connection.h"
#include "actors/net/sockets/io_threads.h"

namespace heddle {
namespace {

constexpr size_t kBatchBytes = size_t{1} << 20;
constexpr size_t kArchiveBytes = size_t{2} << 20;  // Nothing else grows this large.
constexpr size_t kMaxMessageBytes = kMaxFrameBytes - kBatchBytes;

size_t weight_of(const Message& message) { return message.bytes().size() + sizeof(Message); }

}  // namespace

void Outbox::push(const Message& message) {
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  const size_t weight = weight_of(message);
  if (weight > kMaxMessageBytes) {
    close_locked(fmt::format("a message of {} bytes is too large for the link", weight));
    return;
  }
  weight > kArchiveBytes ? ++queued_archives_ : queued_bytes_ += weight;
  if (queued_bytes_ > limits_.queued_bytes || queued_archives_ > limits_.queued_archives) {
    close_locked("the peer does not keep up with what is sent to it");
    return;
  }
  messages_.push_back(message);
  wake_locked();
}

kj::Promise<bool> Outbox::probe() {
  const std::lock_guard lock(mutex_);
  if (closed_) return false;
  auto answer = kj::newPromiseAndCrossThreadFulfiller<bool>();
  probes_.push_back(kj::mv(answer.fulfiller));
  wake_locked();
  // A probe that is dropped with its connection is rejected.
  return answer.promise.catch_([](kj::Exception&&) { return false; });
}

void Outbox::close(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  if (!closed_) close_locked(reason);
}

kj::Promise<void> Outbox::ready() {
  const std::lock_guard lock(mutex_);
  if (!messages_.empty() || !probes_.empty()) return kj::READY_NOW;
  auto woken = kj::newPromiseAndCrossThreadFulfiller<void>();
  waiter_ = kj::mv(woken.fulfiller);
  return kj::mv(woken.promise);
}

Outbox::Batch Outbox::take() {
  const std::lock_guard lock(mutex_);
  Batch batch{.probes = std::exchange(probes_, {})};
  for (size_t bytes = 0; !messages_.empty(); messages_.pop_front()) {
    const size_t weight = weight_of(messages_.front());
    if (bytes > 0 && bytes + weight > kBatchBytes) break;
    bytes += weight;
    weight > kArchiveBytes ? --queued_archives_ : queued_bytes_ -= weight;
    batch.messages.push_back(std::move(messages_.front()));
  }
  return batch;
}

void Outbox::close_locked(const std::string& reason) {
  closed_ = true;
  messages_.clear();
  probes_.clear();
  on_close_->reject(connection_failure(reason));
}

void Outbox::wake_locked() {
  if (waiter_.get() != nullptr) std::exchange(waiter_, nullptr)->fulfill();
}

}  // namespace heddle
