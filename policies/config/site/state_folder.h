#pragma once

#include <filesystem>

#include "policies/config/files/properties.h"

namespace heddle {

// Where the manager keeps its SQLite store. Agents look at who owns it.
inline std::filesystem::path state_folder(const Properties& site) {
  return site.text("heddle.manager.state-dir").value_or("/var/lib/heddle/manager");
}

}  // namespace heddle
