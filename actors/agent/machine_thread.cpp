#include "actors/agent/machine_thread.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>

#include "actors/agent/isolation/folder_tree.h"

namespace heddle {

MachineThread::MachineThread()
    : poller_(epoll_create1(EPOLL_CLOEXEC)), wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  watch(wake_.get(), [this] {
    eventfd_t count = 0;
    eventfd_read(wake_.get(), &count);
  });
}

void MachineThread::start(Job after_each_round) {
  thread_ = std::jthread([this, finish = std::move(after_each_round)](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      run_round(stop);
      finish();
    }
  });
}

void MachineThread::stop() {
  if (!thread_.joinable()) return;
  thread_.request_stop();
  eventfd_write(wake_.get(), 1);
  thread_.join();
}

void MachineThread::post(Job job) {
  const std::lock_guard lock(mutex_);
  if (posted_.empty()) eventfd_write(wake_.get(), 1);
  posted_.push_back(std::move(job));
}

void MachineThread::after(Duration delay, Job job) {
  timers_.emplace(std::chrono::steady_clock::now() + delay, std::move(job));
}

void MachineThread::watch(int descriptor, Job on_ready) {
  epoll_event interest{EPOLLIN, {.fd = descriptor}};
  if (epoll_ctl(poller_.get(), EPOLL_CTL_ADD, descriptor, &interest) != 0) {
    throw_errno("cannot watch", "a descriptor");
  }
  watched_[descriptor] = std::move(on_ready);
}

void MachineThread::unwatch(int descriptor) {
  if (watched_.erase(descriptor) > 0) epoll_ctl(poller_.get(), EPOLL_CTL_DEL, descriptor, nullptr);
}

void MachineThread::run_round(const std::stop_token& stop) {
  int64_t timeout_ms = -1;
  if (!timers_.empty()) {
    const auto left = timers_.begin()->first - std::chrono::steady_clock::now();
    timeout_ms = std::max<int64_t>(0, std::chrono::ceil<std::chrono::milliseconds>(left).count());
  }
  std::array<epoll_event, 256> ready;
  const int count =
      epoll_wait(poller_.get(), ready.data(), ready.size(), static_cast<int>(timeout_ms));
  for (int i = 0; i < count; ++i) {
    const auto found = watched_.find(ready[i].data.fd);
    // A copy, since a handler may unwatch its own descriptor.
    if (found != watched_.end()) Job(found->second)();
  }

  std::vector<Job> jobs;
  {
    const std::lock_guard lock(mutex_);
    jobs.swap(posted_);
  }
  while (!timers_.empty() && timers_.begin()->first <= std::chrono::steady_clock::now()) {
    jobs.push_back(std::move(timers_.extract(timers_.begin()).mapped()));
  }
  for (const Job& job : jobs) {
    if (!stop.stop_requested()) job();
  }
}

Time wall_clock_now() {
  return std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
}

}  // namespace heddle
