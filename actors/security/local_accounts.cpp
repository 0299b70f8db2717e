#include "actors/security/local_accounts.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "actors/net/sockets/name_service.h"
#include "actors/net/sockets/socket_owner.h"
#include "policies/config/files/properties.h"

namespace heddle {
namespace {

constexpr std::string_view kNodeAccountsKey = "heddle.manager.node-accounts";

}  // namespace

LocalAccounts::LocalAccounts(const Properties& site, UserGroups& names)
    : names_(names), node_accounts_(site.list(kNodeAccountsKey)) {
  for (const uid_t id : {uid_t{0}, geteuid()}) privileged_[id] = system_account_name(id);
  if (!site.text(kNodeAccountsKey)) node_accounts_ = {"yarn"};
}

kj::Promise<std::optional<LocalAccount>> LocalAccounts::of(kj::AsyncIoStream& accepted) const {
  using Found = std::optional<LocalAccount>;
  const SocketOwner owner = owner_of_client(accepted);
  if (!owner.is_local) return Found();
  if (!owner.id) return Found(LocalAccount{});
  if (const auto known = privileged_.find(*owner.id); known != privileged_.end()) {
    return Found(LocalAccount{.name = known->second, .privileged = true});
  }
  return names_.name_of(*owner.id).then(
      [](std::string name) { return Found(LocalAccount{.name = std::move(name)}); });
}

std::optional<std::string> LocalAccounts::refusal_as_node(
    const std::optional<LocalAccount>& account) const {
  if (!account || account->privileged) return std::nullopt;
  if (account->name.empty()) return kUnknownLocalAccount;
  if (std::ranges::count(node_accounts_, account->name) > 0) return std::nullopt;
  return fmt::format(
      "the account {} may not join as a node from the manager's machine; run the node as root, or "
      "add the account to {} there",
      account->name, kNodeAccountsKey);
}

}  // namespace heddle
