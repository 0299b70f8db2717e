#include "tools/commands/daemons/foreground.h"

#include <unistd.h>

#include "policies/config/files/properties.h"
#include "policies/config/keys/daemon_keys.h"
#include "tools/cli/subcommand.h"
#include "tools/cli/terminal.h"
#include "tools/commands/daemons/json_log.h"

namespace heddle {
namespace {

LogLevel read_log_level(const Properties& site) {
  const std::string level = site.get(keys::kLogLevel);
  if (level == "debug") return LogLevel::debug;
  if (level == "info") return LogLevel::info;
  return level == "error" ? LogLevel::error : LogLevel::warning;
}

}  // namespace

Foreground::Foreground() {
  sigemptyset(&signals_);
  sigaddset(&signals_, SIGTERM);
  sigaddset(&signals_, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
}

CafHostSettings Foreground::host_settings(const Properties& site) {
  const bool json = site.get(keys::kLogFormat) == "json";
  // So that the message with which a daemon fails is a line of its log like any other.
  if (json) divert_notices([](std::string_view text) { write_json_log(LogLevel::error, text); });
  return {.faults_enabled = site.get(keys::kFaultsEnabled),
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
