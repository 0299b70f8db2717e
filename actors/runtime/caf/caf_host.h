#pragma once

#include <memory>

#include "actors/runtime/host.h"

namespace heddle {

struct CafHostSettings {
  size_t threads = 2;
  bool faults_enabled = false;
  LogLevel log_level = LogLevel::info;
  // Called, on any thread, when an actor calls fail_process(). The reason is already logged.
  std::function<void()> on_failure;
  // Takes each log line, on any thread and as it is, in place of the plain text on standard error.
  std::function<void(LogLevel, std::string_view)> write_log;
};

// Runs actors on CAF's threads. Destroying it ends them all, and waits for that.
std::unique_ptr<Host> make_caf_host(CafHostSettings settings);

}  // namespace heddle
