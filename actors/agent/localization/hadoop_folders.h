#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "policies/model/ids.h"

// A NodeManager's layout below a work root:
//
//   filecache/ENTRY                                      public resources
//   usercache/USER/filecache/ENTRY                       a user's
//   usercache/USER/appfiles/APPLICATION/filecache/ENTRY  an application's
//   usercache/USER/appcache/APPLICATION/CONTAINER        a working folder
//   nmPrivate/CONTAINER                                  lists the entries that it uses
//
// Each ENTRY and appcache/APPLICATION is its containers' to change, and all above them is the
// agent's. That is why an application's entries are not in its own folder, as a NodeManager's are.
namespace heddle {

// Takes paths that have been set aside, and removes them on another thread.
using RemoveLater = std::function<void(std::vector<std::filesystem::path>)>;

// These are relative to a root.
std::filesystem::path user_folder(std::string_view user);
std::filesystem::path application_folder(std::string_view user, ApplicationId application);
std::string user_of(const std::filesystem::path& application_folder);
// The appfiles folder, which holds the application's cache, that goes with this appcache folder.
std::filesystem::path files_beside(const std::filesystem::path& application_folder);

struct ApplicationFolder {
  ApplicationId application;
  std::filesystem::path path;
};
std::vector<std::filesystem::path> user_folders_in(const std::filesystem::path& root);
// Includes the applications that have only an appfiles folder there.
std::vector<ApplicationFolder> application_folders_in(const std::filesystem::path& root);

}  // namespace heddle
