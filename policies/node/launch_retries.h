#pragma once

#include <optional>
#include <string>

#include "policies/model/time.h"

namespace heddle {

// When to repeat, and when to give up, the launch of one master on a stock node. The launch has
// succeeded only once the node lists the container, and the owner then drops this.
class LaunchRetries {
 public:
  enum class Step {
    wait,
    send_again,
    unanswered,  // Every try has been used.
    not_listed,  // The last try was answered, and the container has not appeared.
  };

  // The first try is sent at `now`.
  explicit LaunchRetries(Time now);

  // `failure` is empty if the node accepted the launch.
  void take_answer(std::string failure, bool retriable, Time now);
  // Call for each full list from the node that lacks the container.
  Step still_unlisted(Time now);
  const std::string& failure() const { return failure_; }

 private:
  int tries_ = 1;
  std::optional<Time> next_try_;  // Absent after a final answer.
  int lists_to_skip_ = 0;
  std::string failure_;
};

}  // namespace heddle
