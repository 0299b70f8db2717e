#pragma once

#include <kj/async.h>

#include <string>

#include "actors/agent/logs/logged_applications.h"
#include "actors/net/http/web_request.h"
#include "actors/security/accounts/local_accounts.h"
#include "actors/security/accounts/user_groups.h"
#include "actors/security/simple/web_authenticator.h"
#include "policies/model/access_rules.h"

namespace heddle {

// Who may see what at an agent's web address.
class NodeAccess {
 public:
  struct Viewer {
    User user;
    bool sees_all = false;

    // An application of which the node has no record is for administrators alone.
    bool may_view(const std::optional<LoggedApplication>& application) const;
  };
  using Answer = std::function<WebAnswer(const Viewer&)>;

  // Throws InputError.
  explicit NodeAccess(const Properties& site);

  const Authenticator& authenticator() const { return authenticator_; }
  // Refuses a caller that is not trusted, or may not be the user that it names. `answer` may throw
  // WebRefusal.
  WebAnswer with_viewer(const WebRequest& request, Answer answer);

 private:
  const bool has_acls_;
  const AccessList administrators_;
  UserGroups groups_;
  const LocalAccounts accounts_;
  const WebAuthenticator authenticator_;
};

}  // namespace heddle
