#pragma once

#include "policies/config/configuration.h"

namespace heddle {

// Runs the readers with which the manager, the agent and the commands start, and adds what they
// refuse to the configuration's errors. It binds, resolves and creates nothing.
void check_daemon_settings(Configuration& configuration, const std::filesystem::path& folder);

// Warns of the folders, programs, accounts and certificates that would not do on this machine. The
// daemons may run on another, so none is an error.
void check_against_this_machine(Configuration& configuration, const std::filesystem::path& folder);

}  // namespace heddle
