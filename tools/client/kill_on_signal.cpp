#include "tools/client/kill_on_signal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "actors/runtime/wire_values.h"
#include "tools/cli/terminal.h"
#include "tools/client/manager_client.h"

namespace heddle {
namespace {

sigset_t ending_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  return signals;
}

}  // namespace

KillOnSignal::KillOnSignal(const ClientSettings& settings, ApplicationId application)
    : settings_(settings), application_(application) {
  const sigset_t signals = ending_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  thread_ = std::jthread([this](const std::stop_token& stop) { await_signal(stop); });
}

void KillOnSignal::await_signal(const std::stop_token& stop) const {
  const sigset_t signals = ending_signals();
  {
    const std::stop_callback wake(stop,
                                  [thread = pthread_self()] { pthread_kill(thread, SIGINT); });
    int received = 0;
    sigwait(&signals, &received);
  }
  if (stop.stop_requested()) return;
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);

  if (isatty(STDERR_FILENO) == 1) std::fputc('\n', stderr);
  print_notice(
      fmt::format("killing {}; interrupt again to leave without waiting", to_string(application_)));
  const auto sleep_while = [&](auto condition) {
    while (condition() && !stop.stop_requested()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  };
  sleep_while([this] { return !submitted_; });
  if (!submitted_) return;
  try {
    ManagerClient(settings_.manager)
        .call([this](auto request) { to_wire(application_, request.initKill()); },
              settings_.patience);
  } catch (const InputError& error) {
    print_notice(fmt::format("cannot kill {}: {}", to_string(application_), error.what()));
    std::_Exit(kExitFailed);
  }
  sleep_while([] { return true; });  // Stay alive: only this thread can take a second signal.
}

}  // namespace heddle
