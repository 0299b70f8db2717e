#include "actors/runtime/job_thread.h"

namespace heddle {

JobThread::JobThread()
    : thread_([this](const std::stop_token& stop) {
        while (const Job job = next(stop)) job();
      }) {}

void JobThread::post(Job job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  ready_.notify_one();
}

void JobThread::stop() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
}

JobThread::Job JobThread::next(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  ready_.wait(lock, stop, [this] { return !jobs_.empty(); });
  if (stop.stop_requested()) return {};
  Job job = std::move(jobs_.front());
  jobs_.pop_front();
  return job;
}

}  // namespace heddle
