#include "tools/client/output_queue.h"

namespace heddle {

OutputQueue::~OutputQueue() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

void OutputQueue::add(size_t bytes, std::function<void()> write) {
  const std::lock_guard lock(mutex_);
  if (failure_) return;
  writes_.emplace_back(bytes, std::move(write));
  backlog_ += bytes;
  changed_.notify_all();
}

size_t OutputQueue::backlog() {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return backlog_;
}

void OutputQueue::flush() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return writes_.empty() || failure_; });
  if (failure_) std::rethrow_exception(failure_);
}

void OutputQueue::write_until_closed() {
  std::unique_lock lock(mutex_);
  while (!failure_) {
    changed_.wait(lock, [this] { return closed_ || !writes_.empty(); });
    if (writes_.empty()) return;
    const std::function<void()> write = std::move(writes_.front().second);
    lock.unlock();
    std::exception_ptr failure;
    try {
      write();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    backlog_ -= writes_.front().first;
    writes_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace heddle
