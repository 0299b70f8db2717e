#include "actors/agent/machine_thread.h"

#include <kj/async-unix.h>

#include <future>
#include <utility>

namespace heddle {
namespace {

class EndProcessOnFailure final : public kj::TaskSet::ErrorHandler {
  void taskFailed(kj::Exception&& failure) noexcept override {
    kj::throwFatalException(kj::mv(failure));
  }
};

}  // namespace

void MachineThread::start(Job first) {
  const auto task = std::make_shared<std::packaged_task<void()>>(std::move(first));
  std::future<void> done = task->get_future();
  post([task] { (*task)(); });
  thread_.emplace(1, [this](kj::AsyncIoContext& io) {
    static EndProcessOnFailure on_failure;
    auto waiting = kj::heap<kj::TaskSet>(on_failure);
    io_ = &io;
    waiting_ = waiting;
    return run_posted_jobs().attach(kj::mv(waiting));
  });
  done.get();
}

void MachineThread::post(Job job) {
  kj::Own<kj::CrossThreadPromiseFulfiller<void>> waker;
  {
    const std::lock_guard lock(mutex_);
    posted_.push_back(std::move(job));
    waker = kj::mv(waker_);
  }
  if (waker.get() != nullptr) waker->fulfill();
}

void MachineThread::after(Duration delay, Job job) {
  // Not afterDelay(), which counts from before any job that has just blocked.
  const kj::TimePoint due = kj::systemPreciseMonotonicClock().now() + to_kj(delay);
  when(io_->provider->getTimer().atTime(due), std::move(job));
}

void MachineThread::when_readable(int descriptor, Job job) {
  using Observer = kj::UnixEventPort::FdObserver;
  auto observer = kj::heap<Observer>(io_->unixEventPort, descriptor, Observer::OBSERVE_READ);
  kj::Promise<void> readable = observer->whenBecomesReadable();
  // KJ drops the observer before it runs the job, which may therefore close the descriptor.
  when(readable.attach(kj::mv(observer)), std::move(job));
}

kj::Promise<void> MachineThread::run_posted_jobs() {
  auto wake = kj::newPromiseAndCrossThreadFulfiller<void>();
  std::vector<Job> jobs;
  {
    const std::lock_guard lock(mutex_);
    jobs.swap(posted_);
    waker_ = kj::mv(wake.fulfiller);
  }
  for (const Job& job : jobs) run(job);
  return wake.promise.then([this] { return run_posted_jobs(); });
}

void MachineThread::when(kj::Promise<void> event, Job job) {
  waiting_->add(event.then([this, job = std::move(job)] { run(job); }));
}

void MachineThread::run(const Job& job) noexcept {
  job();
  if (std::exchange(is_in_batch_, true)) return;
  waiting_->add(kj::evalLast([this]() noexcept {
    is_in_batch_ = false;
    after_batch_();
  }));
}

Time wall_clock_now() {
  return std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
}

}  // namespace heddle
