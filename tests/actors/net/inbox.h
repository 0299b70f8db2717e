#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <stdexcept>

#include "actors/runtime/host.h"

namespace heddle {

// Hands what a port receives to the test's own thread.
class Inbox {
 public:
  Port port() {
    return [this](const Address&, const Message& message) {
      const std::lock_guard lock(mutex_);
      messages_.push_back(message);
      arrived_.notify_one();
    };
  }

  Message next() {
    std::unique_lock lock(mutex_);
    if (!arrived_.wait_for(lock, std::chrono::minutes(1), [&] { return !messages_.empty(); })) {
      throw std::runtime_error("no message came");
    }
    Message message = std::move(messages_.front());
    messages_.pop_front();
    return message;
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Message> messages_;
};

}  // namespace heddle
