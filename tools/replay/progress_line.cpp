#include "tools/replay/progress_line.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "tools/replay/replay_tables.h"

namespace heddle {
namespace {

constexpr auto kRedrawEvery = std::chrono::milliseconds(200);
constexpr const char* kEraseLine = "\r\x1b[K";

}  // namespace

ProgressLine::ProgressLine(std::string subject, const Trace& trace)
    : subject_(std::move(subject)), visible_(isatty(STDERR_FILENO) != 0) {
  for (const TraceApplication& application : trace.applications) {
    for (const TraceGroup& group : application.groups) tasks_ += group.count;
  }
  if (!trace.applications.empty()) first_submission_ = trace.applications.front().submit;
  show(0, first_submission_);
}

ProgressLine::~ProgressLine() {
  if (visible_) std::fputs(kEraseLine, stderr);
}

void ProgressLine::show(size_t tasks_done, Duration trace_time) {
  if (!visible_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_drawing_ && tasks_done < tasks_) return;
  next_drawing_ = now + kRedrawEvery;
  const std::string line =
      fmt::format("{}{}: {}% ({} of {} containers), {} in", kEraseLine, subject_,
                  tasks_done * 100 / std::max<size_t>(tasks_, 1), tasks_done, tasks_,
                  seconds_text(to_seconds(trace_time - first_submission_)));
  std::fputs(line.c_str(), stderr);
}

}  // namespace heddle
