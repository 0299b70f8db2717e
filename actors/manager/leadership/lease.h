#pragma once

#include <atomic>
#include <chrono>
#include <ctime>

namespace heddle::zookeeper {

// The time within which no other manager can be elected. Any thread may ask.
class Lease {
 public:
  // The time since boot. This clock keeps running while the process is stopped or the machine is
  // suspended, so a lease cannot outlast a pause.
  static std::chrono::nanoseconds now() {
    timespec time{};
    clock_gettime(CLOCK_BOOTTIME, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }

  bool holds() const { return now() < end_.load(); }
  void extend_to(std::chrono::nanoseconds end) { end_ = end; }
  void revoke() { extend_to({}); }

 private:
  std::atomic<std::chrono::nanoseconds> end_{};
};

}  // namespace heddle::zookeeper
