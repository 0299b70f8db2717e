#pragma once

#include <chrono>

#include "actors/simulation/workload.h"

namespace heddle {

// One line of standard error that is rewritten as a replay goes on, and erased at its end. It shows
// only on a terminal.
class ProgressLine {
 public:
  ProgressLine(std::string subject, const Trace& trace);
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(size_t tasks_done, Duration trace_time);

 private:
  const std::string subject_;
  const bool visible_;
  size_t tasks_ = 0;
  Duration first_submission_{};
  std::chrono::steady_clock::time_point next_drawing_;
};

}  // namespace heddle
