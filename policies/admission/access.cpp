#include "policies/admission/access.h"

#include <fmt/core.h>

#include "policies/config/keys/access_keys.h"
#include "policies/model/dynamic_queues.h"
#include "policies/model/input_error.h"
#include "policies/model/setting_text.h"

namespace heddle {

bool may_submit(const QueuePlan& plan, const QueueTree& tree, size_t queue, const User& user) {
  // The FairScheduler checks its lists whatever yarn.acl.enable says.
  if (!plan.access.enabled && plan.dialect != Dialect::fair) return true;
  const User member = plan.access.with_static_groups(user);
  for (std::optional<size_t> at = queue; at; at = tree[*at].parent) {
    const auto& lists = tree[*at].admission;
    if (lists.submitters.allows(member) || lists.administrators.allows(member)) return true;
  }
  return false;
}

bool is_administrator(const QueuePlan& plan, const User& user) {
  return plan.access.administrators.allows(plan.access.with_static_groups(user));
}

bool may_administer(const QueuePlan& plan, std::string_view queue_path, const User& user) {
  if (!plan.access.enabled || is_administrator(plan, user)) return true;
  const User member = plan.access.with_static_groups(user);
  const auto listed = [&member](const QueueSpec& queue) {
    return queue.admission.administrators.allows(member);
  };
  std::optional<size_t> at = plan.tree.find(queue_path);
  if (!at) {
    at = deepest_ancestor(plan.tree, queue_path);
    if (std::ranges::any_of(queues_from_templates(plan.tree[*at], queue_path), listed)) return true;
  }
  for (; at; at = plan.tree[*at].parent) {
    if (listed(plan.tree[*at])) return true;
  }
  return false;
}

void require_proxy(const QueuePlan& plan, const User& real, const User& effective,
                   std::string_view address) {
  const auto rule = plan.access.proxies.find(real.name);
  if (rule == plan.access.proxies.end() ||
      !rule->second.targets.allows(plan.access.with_static_groups(effective))) {
    throw Forbidden(fmt::format("user {} may not act as {}: neither {} nor {} allows it", real.name,
                                effective.name, keys::kProxyUsers.with(real.name),
                                keys::kProxyGroups.with(real.name)));
  }
  const auto covers = [address](const std::string& host) {
    return host == "*" || host == address || block_contains(host, address);
  };
  if (std::ranges::none_of(rule->second.hosts, covers)) {
    throw Forbidden(fmt::format("user {} may not act as {} from {}: {} omits it", real.name,
                                effective.name, address, keys::kProxyHosts.with(real.name)));
  }
}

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
