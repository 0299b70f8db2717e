#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heddle {

struct Assignments {
  std::vector<std::pair<std::string, std::string>> assignments;
  std::vector<std::string> skipped;  // Items that are not NAME=VALUE.
};

// A list of variables, such as A=1,B="x,y". A comma inside quotes separates nothing, and the quotes
// stay for the shell.
Assignments parse_assignments(std::string_view text);

}  // namespace heddle
