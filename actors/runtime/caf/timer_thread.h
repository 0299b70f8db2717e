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
// each timer; this one wakes once for all that fall due together. Items that have become
// pointless are dropped before they are due, which may be days away.
template <class Item>
class TimerThread {
 public:
  TimerThread(std::function<void(Item&)> ring, std::function<bool(const Item&)> is_pointless)
      : ring_(std::move(ring)),
        is_pointless_(std::move(is_pointless)),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  void add(std::chrono::microseconds delay, Item item) {
    const Clock::duration step = delay < kLongDelay ? kShortStep : kLongStep;
    const Clock::time_point due(((Clock::now() + delay).time_since_epoch() / step + 1) * step);
    const std::lock_guard lock(mutex_);
    if (count_ >= sweep_at_) sweep();
    ++count_;
    if (due_.empty() || due < due_.begin()->first) sooner_.notify_one();
    due_[due].push_back(std::move(item));
  }

 private:
  using Clock = std::chrono::steady_clock;

  // Deadlines are rounded up to these steps.
  static constexpr std::chrono::milliseconds kShortStep{1};
  static constexpr std::chrono::milliseconds kLongStep{10};
  static constexpr std::chrono::milliseconds kLongDelay{250};
  static constexpr size_t kLeastBetweenSweeps = 256;

  // Drops the pointless items. Runs only once the count has doubled, so its amortized cost is O(1).
  void sweep() {
    for (auto batch = due_.begin(); batch != due_.end();) {
      count_ -= std::erase_if(batch->second, std::cref(is_pointless_));
      batch = batch->second.empty() ? due_.erase(batch) : std::next(batch);
    }
    sweep_at_ = 2 * count_ + kLeastBetweenSweeps;
  }

  void run(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (sooner_.wait(lock, stop, [this] { return !due_.empty(); }) && !stop.stop_requested()) {
      const Clock::time_point first = due_.begin()->first;
      if (Clock::now() < first) {
        sooner_.wait_until(lock, stop, first, [&] { return due_.begin()->first < first; });
        continue;
      }
      auto batch = due_.extract(due_.begin());
      count_ -= batch.mapped().size();
      lock.unlock();
      for (Item& item : batch.mapped()) ring_(item);
      batch = {};
      lock.lock();
    }
  }

  const std::function<void(Item&)> ring_;
  const std::function<bool(const Item&)> is_pointless_;
  std::mutex mutex_;
  std::condition_variable_any sooner_;
  std::map<Clock::time_point, std::vector<Item>> due_;
  size_t count_ = 0;
  size_t sweep_at_ = kLeastBetweenSweeps;
  std::jthread thread_;
};

}  // namespace heddle
