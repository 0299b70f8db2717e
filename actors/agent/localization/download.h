#pragma once

#include "actors/agent/launch/launch_context.h"
#include "actors/agent/node_folders.h"

namespace heddle {

struct Download {
  LocalResource resource;
  std::string user;
  std::string credentials;
  Account account;               // It reads and writes with these rights.
  std::filesystem::path folder;  // In a work root. It is the caller's to remove.

  // Where it leaves the resource, under the source's name.
  std::filesystem::path result() const { return folder / "result"; }
};

}  // namespace heddle
