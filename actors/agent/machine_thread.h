#pragma once

#include <kj/io.h>

#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "policies/model/time.h"

namespace heddle {

// A thread that runs jobs in order, timers, and handlers for descriptors. Unlike on a KJ loop, jobs
// may block, and it is safe to post before it has started and after it has stopped.
class MachineThread {
 public:
  using Job = std::function<void()>;

  MachineThread();
  ~MachineThread() { stop(); }

  // `after_each_round` runs when all that was ready has been handled.
  void start(Job after_each_round = [] {});
  // Waits for the job that is running. Jobs still queued never run.
  void stop();

  // From any thread.
  void post(Job job);

  // These are for the loop's own thread, or before it starts.
  void after(Duration delay, Job job);
  void watch(int descriptor, Job on_ready);
  void unwatch(int descriptor);

 private:
  void run_round(const std::stop_token& stop);

  kj::AutoCloseFd poller_;
  kj::AutoCloseFd wake_;
  std::mutex mutex_;
  std::vector<Job> posted_;
  std::multimap<std::chrono::steady_clock::time_point, Job> timers_;
  std::map<int, Job> watched_;
  std::jthread thread_;
};

Time wall_clock_now();

}  // namespace heddle
