#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace heddle {

// A thread for jobs that block. They run one at a time, in order. Unlike with a kj::Executor, the
// thread that posts a job needs no event loop.
class JobThread {
 public:
  using Job = std::function<void()>;

  JobThread();

  // From any thread. The job must not throw.
  void post(Job job);
  // Waits for the job that is running, as the destructor does. No other job runs afterwards.
  void stop();
  // Lets a long job end early on stop().
  std::stop_token stop_token() const { return thread_.get_stop_token(); }

 private:
  Job next(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any ready_;
  std::deque<Job> jobs_;
  std::jthread thread_;
};

}  // namespace heddle
