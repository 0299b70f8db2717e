#include "policies/node/launch_retries.h"

namespace heddle {
namespace {

// Longer than the launcher takes to give up.
constexpr Duration kLauncherSilence = std::chrono::seconds(40);
constexpr int kMostLaunchTries = 5;

}  // namespace

LaunchRetries::LaunchRetries(Time now) : next_try_(now + kLauncherSilence) {}

void LaunchRetries::take_answer(std::string failure, bool retriable, Time now) {
  if (retriable && tries_ < kMostLaunchTries) {
    next_try_ = now;
    return;
  }
  // Even a refusal is not believed, since a node refuses the repeat of a launch that it accepted.
  // The next list is skipped, as the node may have sent it before the launch.
  next_try_.reset();
  lists_to_skip_ = 1;
  failure_ = std::move(failure);
}

LaunchRetries::Step LaunchRetries::still_unlisted(Time now) {
  if (!next_try_) return lists_to_skip_-- > 0 ? Step::wait : Step::not_listed;
  if (now < *next_try_) return Step::wait;
  next_try_ = now + kLauncherSilence;
  return ++tries_ <= kMostLaunchTries ? Step::send_again : Step::unanswered;
}

}  // namespace heddle
