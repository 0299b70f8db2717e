#pragma once

#include <chrono>
#include <deque>

#include "actors/agent/supervisor/run_files.h"

namespace heddle {

// A shell gives a program that a signal has ended this status, plus the signal's number.
inline constexpr int kShellSignalBase = 128;
int shell_status(int wait_status);

// Counts one container's restarts against its policy.
class Retries {
 public:
  // True, and counted, if a program that has ended so is to start again.
  bool take(const RetryPolicy& policy, int wait_status, std::chrono::steady_clock::time_point now);

 private:
  std::deque<std::chrono::steady_clock::time_point> counted_;
};

}  // namespace heddle
