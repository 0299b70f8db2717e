#pragma once

#include "actors/agent/isolation/accounts.h"
#include "actors/agent/isolation/node_folders.h"
#include "actors/agent/localization/local_resource.h"

namespace heddle {

struct Download {
  LocalResource resource;
  std::string user;
  std::string credentials;
  Account account;               // The download reads and writes with this account's rights.
  std::filesystem::path folder;  // Scratch space in a work root, which the caller must remove.

  // The folder where the resource is left, under the source's name.
  std::filesystem::path result() const { return folder / "result"; }
};

}  // namespace heddle
