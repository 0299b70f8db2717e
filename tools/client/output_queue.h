#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace heddle {

// Does writes in order, on a thread of its own, so that a command goes on talking to the manager
// while its own reader is slow. After one has thrown, the others are dropped.
class OutputQueue {
 public:
  OutputQueue() = default;
  // Waits for the writes.
  ~OutputQueue();

  // It never waits, so the caller bounds the backlog.
  void add(size_t bytes, std::function<void()> write);
  // The bytes that have yet to be written. This and flush() throw what a write threw.
  size_t backlog();
  void flush();

 private:
  void write_until_closed();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<size_t, std::function<void()>>> writes_;  // The first may be under way.
  size_t backlog_ = 0;
  std::exception_ptr failure_;
  bool closed_ = false;
  std::jthread thread_{[this] { write_until_closed(); }};
};

}  // namespace heddle
