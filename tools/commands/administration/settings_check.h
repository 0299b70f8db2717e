#pragma once

#include "policies/config/configuration.h"

namespace heddle {

// Runs the code with which the manager, the agent and the commands read their settings, and adds
// any refusals to the configuration's errors. It binds, resolves and creates nothing.
void check_daemon_settings(Configuration& configuration, const std::filesystem::path& folder);

// Warns of folders, programs, accounts and certificates that would not work on this machine. The
// daemons may run on another, so none is an error.
void check_against_this_machine(Configuration& configuration, const std::filesystem::path& folder);

}  // namespace heddle
