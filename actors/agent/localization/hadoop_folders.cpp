#include "actors/agent/localization/hadoop_folders.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <kj/encoding.h>

#include <algorithm>
#include <set>

#include "actors/agent/isolation/folder_tree.h"
#include "actors/agent/isolation/node_folders.h"

namespace heddle {
namespace {

constexpr const char* kApplicationsFolder = "appcache";
constexpr const char* kApplicationFilesFolder = "appfiles";

}  // namespace

// The path goes unquoted into commands, lists and class paths, so any byte that is not plainly safe
// is written as +XX in hex.
std::filesystem::path user_folder(std::string_view user) {
  std::string name;
  for (const char byte : user) {
    const bool is_plain = absl::ascii_isalnum(byte) || byte == '_' || byte == '-' || byte == '@' ||
                          (byte == '.' && !name.empty());
    name += is_plain ? std::string(1, byte) : fmt::format("+{:02x}", static_cast<uint8_t>(byte));
  }
  return std::filesystem::path(NodeFolders::kUsers) / (name.empty() ? "+" : name);
}

std::filesystem::path application_folder(std::string_view user, ApplicationId application) {
  return user_folder(user) / kApplicationsFolder / to_string(application);
}

std::string user_of(const std::filesystem::path& application_folder) {
  std::string name = application_folder.parent_path().parent_path().filename();
  std::ranges::replace(name, '+', '%');
  const auto user = kj::decodeBinaryUriComponent(kj::arrayPtr(name.data(), name.size()));
  return {user.begin(), user.end()};
}

std::filesystem::path files_beside(const std::filesystem::path& application_folder) {
  return application_folder.parent_path().parent_path() / kApplicationFilesFolder /
         application_folder.filename();
}

std::vector<std::filesystem::path> user_folders_in(const std::filesystem::path& root) {
  std::vector<std::filesystem::path> folders;
  for (const std::string& name : names_in(root / NodeFolders::kUsers)) {
    folders.push_back(std::filesystem::path(NodeFolders::kUsers) / name);
  }
  return folders;
}

std::vector<ApplicationFolder> application_folders_in(const std::filesystem::path& root) {
  std::vector<ApplicationFolder> folders;
  for (const auto& user : user_folders_in(root)) {
    std::set<std::string> names;
    for (const char* kind : {kApplicationsFolder, kApplicationFilesFolder}) {
      for (std::string& name : names_in(root / user / kind)) names.insert(std::move(name));
    }
    for (const std::string& name : names) {
      if (const auto application = parse_application_id(name)) {
        folders.push_back({*application, user / kApplicationsFolder / name});
      }
    }
  }
  return folders;
}

}  // namespace heddle
