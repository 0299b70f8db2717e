#include "tools/commands/daemons/foreground.h"

#include <unistd.h>

#include "policies/config/files/properties.h"
#include "policies/model/setting_text.h"
#include "tools/cli/subcommand.h"
#include "tools/cli/terminal.h"
#include "tools/commands/daemons/json_log.h"

namespace heddle {
namespace {

LogLevel read_log_level(const Properties& site) {
  constexpr std::string_view kKey = "heddle.log.level";
  const std::string level = lower_case(site.text(kKey).value_or("info"));
  if (level == "debug") return LogLevel::debug;
  if (level == "info") return LogLevel::info;
  if (level == "warning" || level == "warn") return LogLevel::warning;
  if (level == "error") return LogLevel::error;
  throw InputError(site.complaint(kKey, ", and must be debug, info, warning or error"));
}

bool logs_json(const Properties& site) {
  constexpr std::string_view kKey = "heddle.log.format";
  const std::string format = lower_case(site.text(kKey).value_or("text"));
  if (format == "text" || format == "json") return format == "json";
  throw InputError(site.complaint(kKey, ", and must be text or json"));
}

}  // namespace

Foreground::Foreground() {
  sigemptyset(&signals_);
  sigaddset(&signals_, SIGTERM);
  sigaddset(&signals_, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
}

CafHostSettings Foreground::host_settings(const Properties& site) {
  const bool json = logs_json(site);
  // So that the message with which a daemon fails is a line of its log like any other.
  if (json) divert_notices([](std::string_view text) { write_json_log(LogLevel::error, text); });
  return {.faults_enabled = site.flag("heddle.faults.enabled").value_or(false),
          .log_level = read_log_level(site),
          .on_failure = [this] { fail(""); },
          .write_log = json ? write_json_log : nullptr};
}

void Foreground::fail(std::string reason) {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = std::move(reason);
  kill(getpid(), SIGTERM);
}

int Foreground::wait() {
  int signal = 0;
  sigwait(&signals_, &signal);
  return exit_status();
}

std::optional<int> Foreground::wait_for(Duration limit) {
  const timespec span{limit.count() / 1'000'000, limit.count() % 1'000'000 * 1000};
  if (sigtimedwait(&signals_, nullptr, &span) < 0) return std::nullopt;
  return exit_status();
}

int Foreground::exit_status() {
  const std::lock_guard lock(mutex_);
  if (failure_ && !failure_->empty()) throw InputError(*failure_);
  return failure_ ? kExitFailed : kExitDone;
}

}  // namespace heddle
