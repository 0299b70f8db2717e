#pragma once

#include <string>
#include <vector>

#include "tools/cli/subcommand.h"

namespace heddle {

// heddle(1), in roff.
std::string manual_page(const std::vector<Subcommand>& subcommands, const std::string& version);

}  // namespace heddle
