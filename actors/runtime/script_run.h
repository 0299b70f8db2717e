#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "policies/model/time.h"

namespace heddle {

// Runs an administrator's script under this process's account, and returns its wait status. At the
// timeout or a stop request, kills its process group and returns nullopt. Throws std::system_error
// if the script cannot be run. Without an `environment`, it has this process's.
std::optional<int> run_script(std::vector<std::string> command, Duration timeout,
                              const std::stop_token& stop,
                              const std::function<void(std::string_view)>& take_output,
                              std::optional<std::vector<std::string>> environment = {});

}  // namespace heddle
