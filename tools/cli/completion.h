#pragma once

#include <string>
#include <vector>

#include "tools/cli/subcommand.h"

namespace heddle {

// A script for bash to source. It needs nothing of the bash-completion package.
std::string bash_completion(const std::vector<Subcommand>& subcommands);

}  // namespace heddle
