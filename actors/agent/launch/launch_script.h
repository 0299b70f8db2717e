#pragma once

#include <string>
#include <string_view>

#include "actors/agent/launch/launch_context.h"

namespace heddle {

// The bash script that sets a container's environment and becomes its command. As on a NodeManager,
// the shell reads the container's values once and its command twice, and clients escape for that.
// `defaults` give way to the container's own variables, and `fixed` ones do not.
std::string make_launch_script(const LaunchContext& context, const Variables& defaults,
                               const Variables& fixed, const std::string& log_folder,
                               const HadoopSettings& settings);

}  // namespace heddle
