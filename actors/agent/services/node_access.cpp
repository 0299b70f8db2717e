#include "actors/agent/services/node_access.h"

#include <fmt/core.h>

#include "actors/net/http/web_refusal.h"
#include "policies/config/files/properties.h"
#include "policies/config/keys/access_keys.h"
#include "policies/config/keys/daemon_keys.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

// A space at the start says that groups follow, so the value is not trimmed.
AccessList administrators_in(const Properties& site) {
  const auto written = site.entries().find(keys::kAdminAcl.name);
  return AccessList::parse(written != site.entries().end() ? written->second.value
                                                           : keys::kAdminAcl.by_default);
}

}  // namespace

bool NodeAccess::Viewer::may_view(const std::optional<LoggedApplication>& application) const {
  return sees_all || (application && (application->user == user.name ||
                                      AccessList::parse(application->viewers).allows(user)));
}

NodeAccess::NodeAccess(const Properties& site)
    : has_acls_(site.get(keys::kAclsEnabled)),
      administrators_(administrators_in(site)),
      groups_(site),
      accounts_(site, groups_),
      authenticator_(TrustedNetworks(site.get(keys::kTrustedNetworks)), static_web_user(site),
                     std::bind_front(&LocalAccounts::owner_of, &accounts_), {},
                     [](const std::string&) { return false; }) {}

WebAnswer NodeAccess::with_viewer(const WebRequest& request, Answer answer) {
  request.require_trusted();
  const PrincipalPtr caller = request.sender();
  if (!has_acls_) return answer({.sees_all = true});
  const std::string& name = caller->user.name;
  if (caller->account == "") throw WebRefusal{403, kUnknownLocalAccount};
  if (caller->proxy_for || name.empty())
    throw WebRefusal{403, "a node takes neither doAs nor a token; read logs through the manager"};
  if (caller->is_bound_to_account() && name != *caller->account) {
    throw WebRefusal{403, fmt::format("the account {} may not act as {}",
                                      in_quotes(*caller->account), in_quotes(name))};
  }
  const bool is_daemons = caller->privileged && name == caller->account;
  return groups_.find(name).then(
      [this, &request, is_daemons, answer = std::move(answer)](const User& user) {
        return catch_refusal(
            request, [&] { return answer({user, is_daemons || administrators_.allows(user)}); });
      });
}

}  // namespace heddle
