#pragma once

#include <kj/async-io.h>

#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "actors/net/sockets/io_threads.h"
#include "policies/model/time.h"

namespace heddle {

// The thread that owns a real machine's state, on a KJ event loop of its own, since its jobs wait
// for the disk. A job that throws ends the process.
class MachineThread {
 public:
  using Job = std::function<void()>;

  // `after_batch` runs whenever jobs have run and no other is ready, so that they can share a
  // commit.
  explicit MachineThread(Job after_batch) : after_batch_(std::move(after_batch)) {}

  // Starts the thread, and waits for it to run `first`, whose exception it passes on.
  void start(Job first);
  // Waits for the jobs that are running. No other job runs afterwards.
  void stop() { thread_.reset(); }

  // From any thread.
  void post(Job job);

  // These are for the thread itself. Each runs the job once.
  void after(Duration delay, Job job);
  // The descriptor must stay open until then. End of file counts as readable.
  void when_readable(int descriptor, Job job);

 private:
  kj::Promise<void> run_posted_jobs();
  void when(kj::Promise<void> event, Job job);
  void run(const Job& job) noexcept;

  const Job after_batch_;
  bool is_in_batch_ = false;
  kj::AsyncIoContext* io_ = nullptr;
  kj::TaskSet* waiting_ = nullptr;

  std::mutex mutex_;
  std::vector<Job> posted_;
  kj::Own<kj::CrossThreadPromiseFulfiller<void>> waker_;  // Null once it has been used.

  std::optional<IoThreads> thread_;
};

Time wall_clock_now();

}  // namespace heddle
