#include "actors/agent/health/health_script.h"

#include <fmt/core.h>

#include <system_error>

#include "actors/runtime/script_run.h"
#include "policies/model/java_text.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr size_t kMostScriptLineCharacters = 512;
constexpr size_t kMostScriptLineBytes = 4 * kMostScriptLineCharacters;
constexpr size_t kMostScriptErrorBytes = 1024;

// Keeps the first lines that begin with ERROR, of any amount of output.
class ErrorLines {
 public:
  void add(std::string_view output) {
    for (const char letter : output) {
      if (letter == '\n') {
        end_line();
      } else if (line_.size() < kMostScriptLineBytes) {
        line_ += letter;
      }
    }
  }

  std::string take() {
    end_line();
    return std::move(errors_);
  }

 private:
  void end_line() {
    if (line_.starts_with("ERROR") && errors_.size() < kMostScriptErrorBytes) {
      errors_ += fmt::format("{}{}", errors_.empty() ? "" : "; ",
                             first_characters(trimmed(line_), kMostScriptLineCharacters));
    }
    line_.clear();
  }

  std::string line_;
  std::string errors_;
};

std::string watch_health_script(const HealthScript& script, const std::stop_token& stop) {
  ErrorLines errors;
  const auto wait_status = run_script(script.command, script.timeout, stop,
                                      [&](std::string_view output) { errors.add(output); });
  if (!wait_status) return fmt::format("timed out after {:g} s", to_seconds(script.timeout));
  const std::string said = errors.take();
  return *wait_status != 0 || said.empty() ? "" : "says: " + said;
}

}  // namespace

std::string run_health_script(const HealthScript& script, const std::stop_token& stop) {
  std::string finding;
  try {
    finding = watch_health_script(script, stop);
  } catch (const std::system_error& error) {
    finding = fmt::format("cannot be run ({})", error.code().message());
  }
  if (finding.empty()) return {};
  return fmt::format("The health script {} {}{}", script.command[0], finding,
                     finding.ends_with('.') ? " " : ". ");
}

}  // namespace heddle
