#pragma once

#include <string>
#include <string_view>

#include "actors/agent/containers/launch_context.h"
#include "actors/agent/machine_settings.h"
#include "actors/agent/supervisor/run_files.h"

namespace heddle {

// The bash script that sets a container's environment and execs its command. As on a NodeManager,
// the shell expands the container's values once and its command twice, and clients escape for that.
// The container's own variables override `defaults`, but not `fixed`. So do an image's.
std::string make_launch_script(const LaunchContext& context, const Variables& defaults,
                               const Variables& fixed, const std::string& log_folder,
                               const HadoopSettings& settings, bool is_in_image);

// The same for an image's entry point, which has no shell before it: the spec's arguments are the
// command's words between commas.
void describe_entry_point(const LaunchContext& context, const Variables& fixed,
                          const std::string& log_folder, const HadoopSettings& settings,
                          RunSpec& spec);

}  // namespace heddle
