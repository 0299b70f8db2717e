#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace heddle {

// Hands each item to `ring` once its delay has passed. CAF's own clock wakes its thread twice for
// each timer; this one wakes once for all that fall due together.
template <class Item>
class TimerThread {
 public:
  explicit TimerThread(std::function<void(Item&)> ring)
      : ring_(std::move(ring)), thread_([this](const std::stop_token& stop) { run(stop); }) {}

  void add(std::chrono::microseconds delay, Item item) {
    const Clock::duration step = delay < kLongDelay ? kShortStep : kLongStep;
    const Clock::time_point due(((Clock::now() + delay).time_since_epoch() / step + 1) * step);
    const std::lock_guard lock(mutex_);
    if (due_.empty() || due < due_.begin()->first) sooner_.notify_one();
    due_[due].push_back(std::move(item));
  }

 private:
  using Clock = std::chrono::steady_clock;

  // Deadlines are rounded up to these steps.
  static constexpr std::chrono::milliseconds kShortStep{1};
  static constexpr std::chrono::milliseconds kLongStep{10};
  static constexpr std::chrono::milliseconds kLongDelay{250};

  void run(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (sooner_.wait(lock, stop, [this] { return !due_.empty(); }) && !stop.stop_requested()) {
      const Clock::time_point first = due_.begin()->first;
      if (Clock::now() < first) {
        sooner_.wait_until(lock, stop, first, [&] { return due_.begin()->first < first; });
        continue;
      }
      auto batch = due_.extract(due_.begin());
      lock.unlock();
      for (Item& item : batch.mapped()) ring_(item);
      batch = {};
      lock.lock();
    }
  }

  const std::function<void(Item&)> ring_;
  std::mutex mutex_;
  std::condition_variable_any sooner_;
  std::map<Clock::time_point, std::vector<Item>> due_;
  std::jthread thread_;
};

}  // namespace heddle
