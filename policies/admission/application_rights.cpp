#include "policies/admission/application_rights.h"

#include <fmt/core.h>

#include "policies/admission/admission.h"

namespace heddle {

bool has_right(const QueuePlan& plan, std::string_view manager_account, const User& user,
               const ApplicationAccess& access) {
  if (!user.name.empty() && (user.name == access.owner || user.name == manager_account))
    return true;
  return may_administer(plan, access.queue, user) ||
         AccessList::parse(access.list).allows(plan.access.with_static_groups(user));
}

std::string denial(std::string_view user, std::string_view deed, ApplicationId application,
                   const ApplicationAccess& access) {
  return fmt::format("user {} may not {} {}; only its owner {} and the administrators of {} may{}",
                     user, deed, to_string(application), access.owner, access.queue,
                     access.list.empty() ? "" : ", and those on its own access list");
}

}  // namespace heddle
