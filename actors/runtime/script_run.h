#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "policies/model/time.h"

namespace heddle {

// Runs one of the site's scripts under this process's account, and waits for it. Returns its wait
// status, or none if it was killed, with all that it had started, at the timeout or at `stop`.
// Throws std::system_error if it cannot be run.
std::optional<int> run_script(std::vector<std::string> command, Duration timeout,
                              const std::stop_token& stop,
                              const std::function<void(std::string_view)>& take_output);

}  // namespace heddle
