#pragma once

#include <kj/async.h>

#include <functional>
#include <memory>
#include <string>

#include "actors/security/accounts/user_groups.h"
#include "actors/security/principal.h"
#include "policies/model/ids.h"
#include "policies/model/queue_plan.h"

namespace heddle {

// Decides whether a caller may act as the users that it names, whatever the port. It is asked for
// each call, since a connection can outlast a proxy-user rule or a token's application.
class Authorizer {
 public:
  using CurrentPlan = std::function<std::shared_ptr<const QueuePlan>()>;
  using IsRunning = std::function<kj::Promise<bool>(ApplicationId)>;

  Authorizer(UserGroups& groups, CurrentPlan plan) : groups_(groups), plan_(std::move(plan)) {}

  // From any I/O thread. Gives the principal with its users' groups, or fails with one of Hadoop's
  // errors.
  kj::Promise<Principal> authorize(Principal caller, const IsRunning& is_running) const;

 private:
  // `if_no_proxy` replaces the refusal of a caller that no proxy-user rule names.
  kj::Promise<Principal> with_groups(Principal caller, std::string if_no_proxy = {}) const;
  void require_allowed_proxy(const Principal& caller, const std::string& if_no_proxy) const;

  UserGroups& groups_;
  const CurrentPlan plan_;
};

}  // namespace heddle
