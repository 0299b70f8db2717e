#pragma once

#include <unistd.h>

#include <array>
#include <climits>
#include <string>

namespace heddle {

// As `hostname` prints it.
inline std::string machine_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size());
  return name.data();
}

}  // namespace heddle
