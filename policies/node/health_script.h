#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policies/model/time.h"

namespace heddle {

// Keeps the first lines that begin with ERROR, of any amount of output.
class ErrorLines {
 public:
  void add(std::string_view output);
  std::string take();

 private:
  void end_line();

  std::string line_;
  std::string errors_;
};

struct HealthScriptRun {
  std::optional<std::string> start_failure;
  std::optional<int> wait_status;  // Absent if it ran out of time, or never started.
  ErrorLines output;
};

// A sentence on why the node is unhealthy, or nothing. By YARN's rules, it is unhealthy if the
// script cannot be run, runs out of time, or exits with 0 after printing a line that begins with
// ERROR. Any other exit status means that the script is broken, not the node.
std::string health_script_report(std::string_view script, Duration timeout, HealthScriptRun run);

}  // namespace heddle
