#include "actors/net/reply_inbox.h"

#include <mutex>

namespace heddle {

struct ReplyInbox::Shared {
  std::mutex mutex;
  std::vector<std::pair<uint64_t, Message>> arrived;
  kj::Own<kj::CrossThreadPromiseFulfiller<void>> waker;  // Null once it has been used.
};

std::shared_ptr<ReplyInbox> ReplyInbox::of_this_thread() {
  thread_local std::weak_ptr<ReplyInbox> current;
  auto inbox = current.lock();
  if (!inbox) current = inbox = std::make_shared<ReplyInbox>();
  return inbox;
}

ReplyInbox::ReplyInbox()
    : shared_(std::make_shared<Shared>()),
      delivering_(deliver_for_ever().eagerlyEvaluate(nullptr)) {}

uint64_t ReplyInbox::expect(kj::PromiseFulfiller<Message>& fulfiller) {
  expected_.emplace(next_ticket_, &fulfiller);
  return next_ticket_++;
}

Port ReplyInbox::port_for(uint64_t ticket) const {
  return [shared = shared_, ticket](const Address&, const Message& message) {
    kj::Own<kj::CrossThreadPromiseFulfiller<void>> waker;
    {
      const std::lock_guard lock(shared->mutex);
      shared->arrived.emplace_back(ticket, message);
      waker = kj::mv(shared->waker);
    }
    if (waker.get() != nullptr) waker->fulfill();
  };
}

kj::Promise<void> ReplyInbox::deliver_for_ever() {
  auto wake = kj::newPromiseAndCrossThreadFulfiller<void>();
  std::vector<std::pair<uint64_t, Message>> arrived;
  {
    const std::lock_guard lock(shared_->mutex);
    arrived.swap(shared_->arrived);
    shared_->waker = kj::mv(wake.fulfiller);
  }
  for (auto& [ticket, message] : arrived) {
    if (const auto call = expected_.extract(ticket)) call.mapped()->fulfill(std::move(message));
  }
  return wake.promise.then([this] { return deliver_for_ever(); });
}

}  // namespace heddle
