#include "actors/security/accounts/local_accounts.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "actors/net/sockets/name_service.h"
#include "actors/security/accounts/socket_owner.h"
#include "policies/config/files/properties.h"
#include "policies/config/keys/daemon_keys.h"

namespace heddle {

LocalAccounts::LocalAccounts(const Properties& site, UserGroups& names)
    : names_(names), node_accounts_(site.get(keys::kNodeAccounts)) {
  for (const uid_t id : {uid_t{0}, geteuid()}) privileged_[id] = system_account_name(id);
}

kj::Promise<Principal> LocalAccounts::owner_of(kj::AsyncIoStream& accepted) const {
  const SocketOwner owner = owner_of_client(accepted);
  if (!owner.is_local) return Principal{};
  if (!owner.id) return Principal{.account = ""};
  if (const auto known = privileged_.find(*owner.id); known != privileged_.end()) {
    return Principal{.account = known->second, .privileged = true};
  }
  return names_.name_of(*owner.id).then(
      [](std::string name) { return Principal{.account = std::move(name)}; });
}

std::optional<std::string> LocalAccounts::refusal_as_node(const Principal& caller) const {
  if (!caller.is_bound_to_account()) return std::nullopt;
  if (caller.account->empty()) return kUnknownLocalAccount;
  if (std::ranges::count(node_accounts_, *caller.account) > 0) return std::nullopt;
  return fmt::format(
      "the account {} may not join as a node from the manager's machine; run the node as root, or "
      "add the account to {} there",
      *caller.account, keys::kNodeAccounts);
}

}  // namespace heddle
