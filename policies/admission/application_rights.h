#pragma once

#include "policies/model/ids.h"
#include "policies/model/queue_plan.h"

// Who may view or change an application.
namespace heddle {

struct ApplicationAccess {
  std::string_view owner;
  std::string_view queue;
  std::string_view list;  // Its ACL for viewing, or that for changing, in Hadoop's form.
};

// True for everyone while yarn.acl.enable is off.
bool has_right(const QueuePlan& plan, std::string_view manager_account, const User& user,
               const ApplicationAccess& access);
// The message for a user whom has_right() refuses. `deed` is "kill" or "view".
std::string denial(std::string_view user, std::string_view deed, ApplicationId application,
                   const ApplicationAccess& access);

}  // namespace heddle
