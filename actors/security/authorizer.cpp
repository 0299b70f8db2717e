#include "actors/security/authorizer.h"

#include <fmt/core.h>

#include "actors/net/rpc/records.h"
#include "actors/net/rpc/remote_error.h"
#include "actors/security/accounts/local_accounts.h"
#include "messages/hadoop/submitter_token.h"
#include "policies/admission/access.h"
#include "policies/config/keys/access_keys.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

std::string not_its_name(const std::string& account, const std::string& user) {
  return fmt::format(
      "this connection is of the account {0}, which may not act as {1}. Name no other user "
      "(HADOOP_USER_NAME, user.name), or let it with {2} and {3}",
      account, user, keys::kProxyUsers.with(account), keys::kProxyHosts.with(account));
}

[[noreturn]] void refuse_ended_token(ApplicationId application) {
  hadoop::refuse(hadoop::errors::kInvalidToken,
                 fmt::format("the caller's token is that of {}, which has ended; unset "
                             "HADOOP_TOKEN and HADOOP_TOKEN_FILE_LOCATION to call as the account",
                             to_string(application)));
}

}  // namespace

kj::Promise<Principal> Authorizer::authorize(Principal caller, const IsRunning& is_running) const {
  const auto submitter = caller.token.empty() ? std::nullopt : hadoop::read_submitter(caller.token);
  if (submitter && caller.user.name.empty()) caller.user.name = submitter->user();
  if (!caller.is_bound_to_account()) return with_groups(std::move(caller));
  const std::string account = *caller.account;
  if (account.empty())
    return hadoop::remote_failure(hadoop::errors::kAccessControl, kUnknownLocalAccount);
  if (caller.user.name == account) return with_groups(std::move(caller));
  // As in Hadoop, a user that is proved by a token or by a proxy cannot act as a third.
  if (caller.proxy_for) {
    return hadoop::remote_failure(hadoop::errors::kAuthorization,
                                  not_its_name(account, caller.proxy_for->name));
  }
  if (submitter && submitter->user() == caller.user.name) {
    const ApplicationId application = hadoop::from_proto(submitter->application());
    return is_running(application).then([this, caller, application](bool running) {
      if (!running) refuse_ended_token(application);
      return with_groups(caller);
    });
  }
  // An account that names another user asks to be that user's proxy.
  caller.proxy_for = std::exchange(caller.user, {account});
  return with_groups(caller, not_its_name(account, caller.proxy_for->name));
}

kj::Promise<Principal> Authorizer::with_groups(Principal caller, std::string if_no_proxy) const {
  auto found = groups_.find(caller.user.name);
  return found.then([this, caller = std::move(caller), if_no_proxy = std::move(if_no_proxy)](
                        User real) mutable -> kj::Promise<Principal> {
    caller.user = std::move(real);
    if (!caller.proxy_for) return std::move(caller);
    return groups_.find(caller.proxy_for->name)
        .then([this, caller, if_no_proxy](User effective) mutable {
          caller.proxy_for = std::move(effective);
          require_allowed_proxy(caller, if_no_proxy);
          return caller;
        });
  });
}

void Authorizer::require_allowed_proxy(const Principal& caller,
                                       const std::string& if_no_proxy) const {
  const auto plan = plan_();
  try {
    require_proxy(*plan, caller.user, *caller.proxy_for, caller.address);
  } catch (const InputError& error) {
    const bool is_proxy = plan->access.proxies.contains(caller.user.name);
    hadoop::refuse(hadoop::errors::kAuthorization,
                   is_proxy || if_no_proxy.empty() ? error.what() : if_no_proxy);
  }
}

}  // namespace heddle
