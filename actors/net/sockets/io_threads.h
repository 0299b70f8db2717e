#pragma once

#include <kj/async-io.h>
#include <kj/io.h>

#include <csignal>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "policies/model/time.h"

namespace heddle {

// Threads started while this exists take no signals, which leaves them all to the main thread.
class SignalsBlocked {
 public:
  SignalsBlocked();
  ~SignalsBlocked();

 private:
  sigset_t before_{};
};

// Threads that each run a KJ event loop of their own.
class IoThreads {
 public:
  using Work = std::function<kj::Promise<void>(kj::AsyncIoContext&)>;

  // Each thread calls `work` once. A failure of its promise ends the process.
  IoThreads(size_t count, const Work& work);
  // Cancels each thread's work on that thread, and joins them all.
  ~IoThreads();

 private:
  kj::AutoCloseFd stop_reader_;
  kj::AutoCloseFd stop_writer_;
  std::vector<std::jthread> threads_;
};

inline kj::Duration to_kj(Duration span) { return span.count() * kj::MICROSECONDS; }

// A failure whose description is this sentence.
kj::Exception connection_failure(const std::string& sentence);
// The failure's description, without the system call and source text that KJ puts before the cause.
std::string cause_of(const kj::Exception& failure);

template <class Value = void>
kj::Promise<Value> fail_after(kj::Timer& timer, Duration delay, std::string sentence) {
  return timer.afterDelay(to_kj(delay)).then([sentence = std::move(sentence)] {
    return kj::Promise<Value>(connection_failure(sentence));
  });
}

}  // namespace heddle
