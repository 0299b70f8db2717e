#include "policies/config/site/plan_settings.h"

#include <fmt/core.h>

#include "policies/config/keys/access_keys.h"
#include "policies/config/keys/agent_keys.h"
#include "policies/config/keys/capacity_keys.h"
#include "policies/config/keys/fair_keys.h"
#include "policies/config/keys/node_keys.h"
#include "policies/config/keys/resource_keys.h"
#include "policies/config/site/access_lists.h"
#include "policies/model/input_error.h"
#include "policies/model/resource_text.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

// The keys of the minimum, the maximum or the increment of an allocation.
struct BoundKeys {
  const keys::IntegerKey& memory;
  const keys::IntegerKey& vcores;
  const keys::TextKey& any_type;  // Wins over the other two.

  Resources by_default() const { return {{memory.by_default, vcores.by_default}}; }
};
constexpr BoundKeys kMinimumKeys{keys::kMinimumAllocationMb, keys::kMinimumAllocationVcores,
                                 keys::kTypeMinimumAllocation};
constexpr BoundKeys kMaximumKeys{keys::kMaximumAllocationMb, keys::kMaximumAllocationVcores,
                                 keys::kTypeMaximumAllocation};
constexpr BoundKeys kIncrementKeys{keys::kIncrementAllocationMb, keys::kIncrementAllocationVcores,
                                   keys::kTypeIncrementAllocation};

struct AllocationBound {
  std::string key;
  std::optional<int64_t> amount;
};

AllocationBound read_allocation_bound(Settings& settings, const ResourceTypes& types, size_t type,
                                      const BoundKeys& bound) {
  AllocationBound found;
  if (type == kMemory || type == kVcores) {
    const keys::IntegerKey& key = type == kMemory ? bound.memory : bound.vcores;
    found.key = key.name;
    if (const auto amount = settings.get_if_set(key)) found.amount = std::min(*amount, kMaxAmount);
  }
  const auto key = bound.any_type.with(types.name(type));
  if (const auto text = settings.get_if_set(key)) {
    try {
      const auto whole = parse_integer(*text);
      found = {key.name, whole > kMaxAmount ? kMaxAmount : parse_amount(*text, types.unit(type))};
    } catch (const InputError& error) {
      settings.error(key, fmt::format(": {}", error.what()));
    }
  }
  return found;
}

std::string read_type_unit(Settings& settings, std::string_view type) {
  const auto key = keys::kTypeUnits.with(type);
  std::string unit = settings.get(key);
  if (!is_resource_unit(unit)) {
    settings.error(key, ", which is none of p, n, u, m, k, M, G, T, P, Ki, Mi, Gi, Ti and Pi");
    return "";
  }
  if (type == kGpuName && !unit.empty()) settings.error(key, ", but GPUs are counted one by one");
  // Binary units may be written in any case, and are kept in one.
  if (unit.size() == 2) unit = {static_cast<char>(std::toupper(unit[0])), 'i'};
  return unit;
}

ProxyRule read_proxy_rule(Settings& settings, const std::string& user) {
  // Key by key, the ResourceManager's own wins over the one for all of Hadoop, even if it is empty.
  const auto read = [&](const keys::ListKey& general, const keys::ListKey& own) {
    settings.mark_read(general.with(user));
    const bool has_own = settings.properties().entries().contains(own.with(user).name);
    return settings.get((has_own ? own : general).with(user));
  };
  ProxyRule rule{{.users = read(keys::kProxyUsers, keys::kManagerProxyUsers),
                  .groups = read(keys::kProxyGroups, keys::kManagerProxyGroups)}};
  const std::vector<std::string> anyone{"*"};
  rule.targets.everyone = rule.targets.users == anyone || rule.targets.groups == anyone;
  for (const std::string& host : read(keys::kProxyHosts, keys::kManagerProxyHosts)) {
    if (lower_case(host) == "localhost") {
      rule.hosts.insert(rule.hosts.end(), {"127.0.0.1", "::1"});
    } else {
      rule.hosts.push_back(host);
    }
  }
  return rule;
}

// YARN counts a delay in offers from nodes, and every node has made one after a heartbeat interval.
Duration fair_locality_delay(Settings& settings, const keys::IntegerKey& delay_key,
                             const keys::DecimalKey& threshold_key) {
  const Fraction of_nodes = settings.get(threshold_key);
  const int64_t delay_ms = settings.get(delay_key);
  return std::chrono::milliseconds(
      std::max<int64_t>(delay_ms >= 0 ? delay_ms : of_nodes.of(1000), 0));
}

}  // namespace

ResourceTypes read_resource_types(Settings& settings, const ResourceTypes& earlier) {
  ResourceTypes types;
  for (size_t type = types.size(); type < earlier.size(); ++type) {
    types.declare(earlier.name(type), read_type_unit(settings, earlier.name(type)));
  }
  for (const std::string& written : settings.get(keys::kResourceTypes)) {
    const std::string name = canonical_type_name(written);
    if (name == kMemoryName || name == kVcoresName) {
      settings.warn(keys::kResourceTypes,
                    fmt::format(", but {} is built in, and need not be declared", name));
      continue;
    }
    if (!is_type_name(name)) {
      settings.error(keys::kResourceTypes,
                     fmt::format(", but a type's name has only letters, digits and . - _ /, "
                                 "unlike {}",
                                 in_quotes(name)));
      continue;
    }
    try {
      types.declare(name, read_type_unit(settings, name));
    } catch (const InputError& error) {
      settings.error(keys::kResourceTypes, fmt::format(", but {}", error.what()));
    }
  }
  return types;
}

void read_allocation_bounds(Settings& settings, bool has_queue_file, QueuePlan& plan) {
  const Resources smallest{{1, 0}};
  const Resources default_minimum = has_queue_file ? kMinimumKeys.by_default() : smallest;
  const Resources default_increment = has_queue_file ? kIncrementKeys.by_default() : smallest;
  const Resources default_maximum = kMaximumKeys.by_default();
  Resources maximum;
  for (size_t type = 0; type < plan.types.size(); ++type) {
    const auto least = read_allocation_bound(settings, plan.types, type, kMinimumKeys);
    const auto most = read_allocation_bound(settings, plan.types, type, kMaximumKeys);
    const bool built_in = type == kMemory || type == kVcores;
    plan.minimum_allocation[type] = least.amount.value_or(default_minimum[type]);
    maximum[type] =
        most.amount.value_or(built_in && has_queue_file ? default_maximum[type] : kMaxAmount);
    plan.limited_by_largest_node[type] = !most.amount && !has_queue_file;
    if (plan.minimum_allocation[type] > maximum[type]) {
      settings.error(least.amount ? least.key : most.key,
                     fmt::format(", which puts the minimum allocation of {}, {}, above the "
                                 "maximum, {}; change it or {}",
                                 plan.types.name(type), plan.minimum_allocation[type],
                                 maximum[type], least.amount ? most.key : least.key));
    }
    int64_t step = plan.minimum_allocation[type];
    if (plan.dialect == Dialect::fair) {
      step = read_allocation_bound(settings, plan.types, type, kIncrementKeys)
                 .amount.value_or(default_increment[type]);
    } else if (built_in && has_queue_file && least.amount == 0) {
      settings.error(least.key, ", and the CapacityScheduler needs at least 1");
    }
    plan.allocation_step[type] = std::max<int64_t>(step, 1);
  }
  // A container of nothing could be granted without end.
  plan.minimum_allocation[kMemory] = std::max<int64_t>(plan.minimum_allocation[kMemory], 1);
  if (plan.limited_by_largest_node.count() < plan.types.size()) plan.maximum_allocation = maximum;
}

AccessRules read_access_rules(Settings& settings) {
  AccessRules rules;
  rules.enabled = settings.get(keys::kAclsEnabled);
  rules.administrators = read_access_list(settings, keys::kAdminAcl)
                             .value_or(AccessList::parse(keys::kAdminAcl.by_default));
  if (rules.enabled && rules.administrators.everyone) {
    settings.warn(
        keys::kAclsEnabled,
        fmt::format(", but {} is *, so anyone may administer any queue", keys::kAdminAcl));
  }
  for (const keys::ListKey& key :
       {keys::kProxyUsers, keys::kProxyGroups, keys::kProxyHosts, keys::kManagerProxyUsers,
        keys::kManagerProxyGroups, keys::kManagerProxyHosts}) {
    for (const std::string& user : settings.properties().names_in(key)) {
      if (!rules.proxies.contains(user)) rules.proxies[user] = read_proxy_rule(settings, user);
    }
  }
  for (const std::string& entry : split_list(settings.get(keys::kStaticGroups), ';')) {
    const std::vector<std::string> sides = split_list(entry, '=');
    if (sides.empty() || sides.size() > 2 || entry.starts_with('=')) {
      settings.error(keys::kStaticGroups,
                     fmt::format(", in which {} is not USER=GROUP,GROUP", in_quotes(entry)));
      continue;
    }
    rules.static_groups[sides[0]] = split_list(sides.size() == 2 ? sides[1] : "");
  }
  return rules;
}

PlacementSettings read_placement_settings(Settings& settings, Dialect dialect) {
  PlacementSettings placement;
  if (dialect == Dialect::fair) {
    placement.host_delay =
        fair_locality_delay(settings, keys::kFairNodeDelayMs, keys::kFairNodeThreshold);
    placement.rack_delay =
        fair_locality_delay(settings, keys::kFairRackDelayMs, keys::kFairRackThreshold);
  } else {
    constexpr Duration kRoundOfOffers = std::chrono::seconds(1);
    const int64_t host_offers = settings.get(keys::kNodeLocalityDelay);
    const int64_t rack_offers = settings.get(keys::kRackLocalityDelay);
    if (host_offers > 0) placement.host_delay = kRoundOfOffers;
    if (host_offers >= 0 && rack_offers != 0) placement.rack_delay = kRoundOfOffers;
  }
  placement.host_delay = settings.get_if_set(keys::kHostDelay).value_or(placement.host_delay);
  placement.rack_delay = settings.get_if_set(keys::kRackDelay).value_or(placement.rack_delay);
  placement.node_choice =
      settings.get(keys::kNodeChoice) == "pack" ? NodeChoice::pack : NodeChoice::spread;
  placement.shared_labels = settings.get(keys::kNonExclusiveLabels);
  return placement;
}

PreemptionSettings read_preemption_settings(Settings& settings, Dialect dialect) {
  const bool is_fair = dialect == Dialect::fair;
  // The other scheduler's keys stay unread, so that the audit warns of any that is set.
  const auto of_capacity = [&](const auto& key) {
    return is_fair ? key.default_value() : settings.get(key);
  };
  return {
      .enabled = settings.get(is_fair ? keys::kFairPreemptionEnabled : keys::kPreemptionEnabled),
      .observe_only = settings.get(keys::kPreemptionObserveOnly),
      .interval = settings.get(is_fair ? keys::kFairUpdateInterval : keys::kPreemptionInterval),
      .grace = settings.get(is_fair ? keys::kFairPreemptionGrace : keys::kPreemptionGrace),
      .most_per_round = of_capacity(keys::kPreemptionPerRound),
      .ignored_over_capacity = of_capacity(keys::kIgnoredOverCapacity),
      .termination_factor = of_capacity(keys::kTerminationFactor),
      .within_queues = of_capacity(keys::kIntraQueuePreemption),
      .within_minimum_threshold = of_capacity(keys::kIntraQueueThreshold),
      .within_most_per_round = of_capacity(keys::kIntraQueuePerRound),
      .within_priority_first = of_capacity(keys::kIntraQueueOrder) == "priority_first",
      .cluster_utilization_threshold = is_fair ? settings.get(keys::kFairPreemptionThreshold)
                                               : keys::kFairPreemptionThreshold.default_value()};
}

OverAllocationSettings read_over_allocation_settings(Settings& settings) {
  const Fraction general = settings.get(keys::kUtilizationThreshold);
  const auto threshold = [&](const keys::DecimalKey& key) {
    return std::max(settings.get_if_set(key).value_or(general), Fraction{});
  };
  const OverAllocationSettings read{threshold(keys::kMemoryUtilizationThreshold),
                                    threshold(keys::kCpuUtilizationThreshold),
                                    settings.get(keys::kOverAllocationPerNode)};
  for (const auto& [key, admits] :
       {std::pair{keys::kMemoryEvictionThreshold, read.memory_threshold},
        std::pair{keys::kCpuEvictionThreshold, read.cpu_threshold}}) {
    const auto evicts = read.enabled() ? settings.get_if_set(key.without_range()) : std::nullopt;
    if (!evicts || *evicts > admits) continue;
    settings.warn(key,
                  ", which is not above the utilization threshold, so opportunistic containers "
                  "will start only to be evicted");
  }
  return read;
}

bool read_takes_opportunistic(Settings& settings, std::string_view path, const QueueSpec* parent) {
  const auto key = keys::kQueueOpportunistic.with(path);
  return parent == nullptr ? settings.get(key)
                           : settings.get_if_set(key).value_or(parent->takes_opportunistic);
}

}  // namespace heddle
