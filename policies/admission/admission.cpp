#include "policies/admission/admission.h"

#include <fmt/format.h>

#include "policies/model/dynamic_queues.h"
#include "policies/model/input_error.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

std::string maximum_allocation_key(const QueuePlan& plan, const QueueSpec& leaf, size_t type) {
  const auto& own = leaf.admission.maximum_allocation;
  if (own && (!plan.maximum_allocation || (*own)[type] != (*plan.maximum_allocation)[type])) {
    return fmt::format(
        "{} of {}", plan.dialect == Dialect::fair ? "maxContainerAllocation" : "maximum-allocation",
        leaf.path);
  }
  if (type == kMemory) return "yarn.scheduler.maximum-allocation-mb";
  if (type == kVcores) return "yarn.scheduler.maximum-allocation-vcores";
  return fmt::format("yarn.resource-types.{}.maximum-allocation", plan.types.name(type));
}

const std::optional<Resources>& configured_maximum(const QueuePlan& plan, const QueueSpec& queue) {
  return queue.admission.maximum_allocation ? queue.admission.maximum_allocation
                                            : plan.maximum_allocation;
}

bool limited_by_node(const QueuePlan& plan, const QueueSpec& queue, size_t type) {
  return !configured_maximum(plan, queue) || plan.limited_by_largest_node[type];
}

}  // namespace

bool may_submit(const QueuePlan& plan, const QueueTree& tree, size_t queue, const User& user) {
  // The FairScheduler checks its lists whatever yarn.acl.enable says.
  if (!plan.access.enabled && plan.dialect != Dialect::fair) return true;
  const User member = plan.access.with_static_groups(user);
  for (std::optional<size_t> at = queue; at; at = tree[*at].parent) {
    const QueueAdmissionTerms& terms = tree[*at].admission;
    if (terms.submitters.allows(member) || terms.administrators.allows(member)) return true;
  }
  return false;
}

void require_open(const QueuePlan& plan, const QueueTree& tree, size_t leaf, const User& user) {
  const bool fair = plan.dialect == Dialect::fair;
  for (std::optional<size_t> at = leaf; at; at = tree[*at].parent) {
    const QueueSpec& queue = tree[*at];
    if (queue.state == QueueState::draining) {
      throw InputError(fmt::format(
          "queue {} is no longer in the configuration, and takes no new applications", queue.path));
    }
    if (queue.state == QueueState::stopped) {
      throw InputError(fmt::format(
          "queue {0} is stopped (yarn.scheduler.capacity.{0}.state), and takes no new applications",
          queue.path));
    }
  }
  if (may_submit(plan, tree, leaf, user)) return;
  throw InputError(fmt::format(
      "user {} may not submit to {}: neither its {} nor an ancestor's names the user or one of "
      "the user's groups",
      user.name, tree[leaf].path, fair ? "aclSubmitApps" : "acl_submit_applications"));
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
    throw InputError(
        fmt::format("user {0} may not act as {1}: neither hadoop.proxyuser.{0}.users nor "
                    "hadoop.proxyuser.{0}.groups allows it",
                    real.name, effective.name));
  }
  const auto covers = [address](const std::string& host) {
    return host == "*" || host == address || block_contains(host, address);
  };
  if (std::ranges::none_of(rule->second.hosts, covers)) {
    throw InputError(
        fmt::format("user {0} may not act as {1} from {2}: hadoop.proxyuser.{0}.hosts omits it",
                    real.name, effective.name, address));
  }
}

Resources maximum_request(const QueuePlan& plan, const QueueSpec& queue,
                          const std::optional<Resources>& largest_node, Asker asker) {
  Resources most;
  for (size_t type = 0; type < plan.types.size(); ++type) {
    if (limited_by_node(plan, queue, type)) {
      most[type] = largest_node ? (*largest_node)[type] : kMaxAmount;
    } else {
      most[type] = (*configured_maximum(plan, queue))[type];
      if (asker == Asker::hadoop && largest_node)
        most[type] = std::min(most[type], (*largest_node)[type]);
    }
  }
  return most;
}

Resources normalize_request(const QueuePlan& plan, const QueueSpec& leaf, const Resources& request,
                            const std::optional<Resources>& largest_node, Asker asker) {
  const Resources maximum = maximum_request(plan, leaf, largest_node, asker);
  Resources granted;
  for (size_t type = 0; type < plan.types.size(); ++type) {
    const int64_t most = maximum[type];
    const bool by_node =
        limited_by_node(plan, leaf, type) || most < (*configured_maximum(plan, leaf))[type];
    if (request[type] < 0) {
      throw InputError(fmt::format("a container cannot have {}={}, which is below 0",
                                   plan.types.name(type), request[type]));
    }
    if (request[type] > most) {
      throw InputError(fmt::format(
          "a container of {0}={1} is above the maximum allocation, {0}={2} ({3}); ask for less",
          plan.types.name(type), request[type], most,
          by_node ? "the most that any node has" : maximum_allocation_key(plan, leaf, type)));
    }
    const int64_t step = std::max<int64_t>(plan.allocation_step[type], 1);
    const int64_t wanted = std::max(request[type], plan.minimum_allocation[type]);
    granted[type] = std::min((wanted + step - 1) / step * step, most);
  }
  if (plan.calculator == Calculator::memory_only) granted[kVcores] = 1;
  return granted;
}

std::string choose_label(const QueuePlan& /*plan*/, const QueueSpec& leaf,
                         const std::optional<std::string>& requested) {
  std::string label = requested ? std::string(trimmed(*requested)) : leaf.default_label;
  if (label.find("&&") != std::string::npos) {
    throw InputError(fmt::format("{} names several labels, and a node has one", in_quotes(label)));
  }
  const auto& accessible = leaf.accessible_labels;
  if (label.empty() || !accessible || std::ranges::find(*accessible, label) != accessible->end()) {
    return label;
  }
  throw InputError(fmt::format(
      "queue {0} cannot use label {1}: yarn.scheduler.capacity.{0}.accessible-node-labels gives "
      "it {2}",
      leaf.path, in_quotes(label),
      accessible->empty() ? "none" : fmt::format("{}", fmt::join(*accessible, ", "))));
}

int32_t choose_priority(const QueuePlan& plan, const QueueSpec& leaf, const User& user,
                        std::optional<int32_t> requested) {
  if (plan.dialect == Dialect::fair) return 0;
  const User member = plan.access.with_static_groups(user);
  const bool restricted = plan.access.enabled && !leaf.admission.priority_grants.empty();
  const PriorityGrant* best = nullptr;
  for (const PriorityGrant& grant : leaf.admission.priority_grants) {
    if (!restricted || !grant.who.allows(member)) continue;
    if (best == nullptr || grant.highest > best->highest) best = &grant;
  }
  if (!requested && best != nullptr) requested = best->by_default;
  const int32_t priority =
      std::min(requested.value_or(leaf.admission.default_priority), plan.admission.max_priority);
  if (!restricted || (best != nullptr && priority <= best->highest)) return priority;
  throw InputError(
      fmt::format("user {0} may not use priority {1} in {2}: "
                  "yarn.scheduler.capacity.{2}.acl_application_max_priority allows the user {3}",
                  user.name, priority, leaf.path,
                  best == nullptr ? "none" : fmt::format("at most {}", best->highest)));
}

std::optional<Duration> choose_lifetime(const QueueSpec& leaf, std::optional<Duration> requested) {
  if (!requested || *requested <= Duration::zero()) return leaf.admission.default_lifetime;
  return std::min(*requested, leaf.admission.maximum_lifetime.value_or(*requested));
}

std::optional<Duration> idle_expiry(const QueuePlan& /*plan*/, const QueueSpec& queue) {
  return queue.dynamic ? queue.idle_expiry : std::nullopt;
}

}  // namespace heddle
