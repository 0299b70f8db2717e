#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace heddle {

// Runs writes in order, on a thread of its own, so that a command keeps talking to the manager
// while the reader of its output is slow. After a write has thrown, the rest are dropped.
class OutputQueue {
 public:
  OutputQueue() = default;
  // Waits for the writes.
  ~OutputQueue();

  // It never blocks, so the caller must bound the backlog.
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
