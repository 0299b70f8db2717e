#include "actors/agent/supervisor/retries.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

namespace heddle {

bool Retries::take(const RetryPolicy& policy, int wait_status,
                   std::chrono::steady_clock::time_point now) {
  const int status = shell_status(wait_status);
  // As in YARN, a program that someone has killed stays dead.
  if (status == 0 || status == kShellSignalBase + SIGKILL || status == kShellSignalBase + SIGTERM)
    return false;
  if (!policy.statuses.empty() && std::ranges::count(policy.statuses, status) == 0) return false;
  if (policy.most < 0) return true;
  const auto oldest = now - std::chrono::milliseconds(policy.window_ms);
  while (policy.window_ms > 0 && !counted_.empty() && counted_.front() < oldest)
    counted_.pop_front();
  if (std::ssize(counted_) >= policy.most) return false;
  counted_.push_back(now);
  return true;
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? kShellSignalBase + WTERMSIG(wait_status)
                                  : WEXITSTATUS(wait_status);
}

}  // namespace heddle
