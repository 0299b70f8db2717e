#include "policies/node/health_script.h"

#include <fmt/core.h>

#include "policies/model/java_text.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr size_t kMostScriptLineCharacters = 512;
constexpr size_t kMostScriptLineBytes = 4 * kMostScriptLineCharacters;
constexpr size_t kMostScriptErrorBytes = 1024;

}  // namespace

void ErrorLines::add(std::string_view output) {
  for (const char letter : output) {
    if (letter == '\n') {
      end_line();
    } else if (line_.size() < kMostScriptLineBytes) {
      line_ += letter;
    }
  }
}

std::string ErrorLines::take() {
  end_line();
  return std::move(errors_);
}

void ErrorLines::end_line() {
  if (line_.starts_with("ERROR") && errors_.size() < kMostScriptErrorBytes) {
    errors_ += fmt::format("{}{}", errors_.empty() ? "" : "; ",
                           first_characters(trimmed(line_), kMostScriptLineCharacters));
  }
  line_.clear();
}

std::string health_script_report(std::string_view script, Duration timeout, HealthScriptRun run) {
  std::string fault;
  if (run.start_failure) {
    fault = fmt::format("cannot be run ({})", *run.start_failure);
  } else if (!run.wait_status) {
    fault = fmt::format("timed out after {:g} s", to_seconds(timeout));
  } else if (const std::string errors = run.output.take();
             *run.wait_status == 0 && !errors.empty()) {
    fault = "says: " + errors;
  } else {
    return {};
  }
  return fmt::format("The health script {} {}{}", script, fault, fault.ends_with('.') ? " " : ". ");
}

}  // namespace heddle
