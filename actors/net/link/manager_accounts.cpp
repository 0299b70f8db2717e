#include "actors/net/link/manager_accounts.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/net/sockets/name_service.h"
#include "policies/config/files/properties.h"
#include "policies/config/site/state_folder.h"

namespace heddle {
namespace {

constexpr std::string_view kManagerAccountsKey = "heddle.agent.manager-accounts";

}  // namespace

ManagerAccounts::ManagerAccounts(const Properties& site)
    : ids_{0, geteuid()}, state_folder_(state_folder(site)) {
  std::vector<std::string> names = site.list(kManagerAccountsKey);
  if (names.empty()) names = {"heddle", "yarn"};
  for (const std::string& name : names) {
    if (const auto id = system_account_id(name)) ids_.insert(*id);
  }
}

std::optional<std::string> ManagerAccounts::objection_to(std::optional<uid_t> owner) const {
  if (!owner) return "the kernel does not say which account listens there";
  struct stat folder{};
  if (ids_.contains(*owner) ||
      (stat(state_folder_.c_str(), &folder) == 0 && folder.st_uid == *owner)) {
    return std::nullopt;
  }
  return fmt::format(
      "what listens there is of uid {}; if that is the manager's account, add its name to {}",
      *owner, kManagerAccountsKey);
}

}  // namespace heddle
