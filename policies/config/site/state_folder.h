#pragma once

#include <filesystem>

#include "policies/config/files/properties.h"
#include "policies/config/keys/daemon_keys.h"

namespace heddle {

// Where the manager keeps its SQLite store. Agents look at who owns it.
inline std::filesystem::path state_folder(const Properties& site) {
  return site.get(keys::kStateFolder);
}

}  // namespace heddle
