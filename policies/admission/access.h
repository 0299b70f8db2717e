#pragma once

#include <string>
#include <string_view>

#include "policies/model/access_rules.h"
#include "policies/model/ids.h"
#include "policies/model/queue_plan.h"

// What the ACLs let a user do: to a queue, to an application, and in another user's name.
namespace heddle {

bool is_administrator(const QueuePlan& plan, const User& user);
// Whether the queue's ACL or an ancestor's lets the user submit.
bool may_submit(const QueuePlan& plan, const QueueTree& tree, size_t queue, const User& user);
// Whether the user may kill, or read the logs of, other people's applications in that queue.
bool may_administer(const QueuePlan& plan, std::string_view queue_path, const User& user);
// Throws Forbidden unless the proxy-user rules let `real`, at `address`, act as `effective`.
void require_proxy(const QueuePlan& plan, const User& real, const User& effective,
                   std::string_view address);

struct ApplicationAccess {
  std::string_view owner;
  std::string_view queue;
  std::string_view list;  // Its ACL for viewing, or that for changing, in Hadoop's form.
};

// Whether the user may view, or change, the application. True while yarn.acl.enable is off.
bool has_right(const QueuePlan& plan, std::string_view manager_account, const User& user,
               const ApplicationAccess& access);
// The message for a user whom has_right() refuses. `deed` is "kill", "change" or "view".
std::string denial(std::string_view user, std::string_view deed, ApplicationId application,
                   const ApplicationAccess& access);

}  // namespace heddle
