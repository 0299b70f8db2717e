#include "policies/config/site/cluster_terms.h"

#include <fmt/core.h>

#include "policies/config/site/access_lists.h"
#include "policies/model/input_error.h"
#include "policies/model/resource_text.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

struct AllocationBound {
  std::string key;
  std::optional<int64_t> amount;
};

// yarn.resource-types.TYPE.BOUND-allocation wins over yarn.scheduler.BOUND-allocation-mb.
AllocationBound read_allocation_bound(Settings& settings, const ResourceTypes& types, size_t type,
                                      std::string_view bound) {
  AllocationBound found;
  if (type == kMemory || type == kVcores) {
    found.key =
        fmt::format("yarn.scheduler.{}-allocation-{}", bound, type == kMemory ? "mb" : "vcores");
    if (const auto amount = settings.integer(found.key, 0))
      found.amount = std::min(*amount, kMaxAmount);
  }
  const std::string key =
      fmt::format("yarn.resource-types.{}.{}-allocation", types.name(type), bound);
  if (const auto text = settings.text(key)) {
    try {
      const auto whole = parse_integer(*text);
      found = {key, whole > kMaxAmount ? kMaxAmount : parse_amount(*text, types.unit(type))};
    } catch (const InputError& error) {
      settings.error(key, fmt::format(": {}", error.what()));
    }
  }
  return found;
}

std::string read_type_unit(Settings& settings, std::string_view type) {
  const std::string key = fmt::format("yarn.resource-types.{}.units", type);
  std::string unit = settings.text(key).value_or("");
  if (!is_resource_unit(unit)) {
    settings.error(key, ", which is none of p, n, u, m, k, M, G, T, P, Ki, Mi, Gi, Ti and Pi");
    return "";
  }
  if (type == kGpuName && !unit.empty()) settings.error(key, ", but GPUs are counted one by one");
  // Binary units may be written in any case, and are kept in one.
  if (unit.size() == 2) unit = {static_cast<char>(std::toupper(unit[0])), 'i'};
  return unit;
}

constexpr std::string_view kHadoopProxyPrefix = "hadoop.proxyuser.";
constexpr std::string_view kManagerProxyPrefix = "yarn.resourcemanager.proxyuser.";

ProxyRule read_proxy_rule(Settings& settings, const std::string& user) {
  // Key by key, the ResourceManager's own wins over the one for all of Hadoop.
  const auto key = [&](std::string_view ending) {
    const std::string general = fmt::format("{}{}.{}", kHadoopProxyPrefix, user, ending);
    const std::string own = fmt::format("{}{}.{}", kManagerProxyPrefix, user, ending);
    settings.text(general);
    return settings.properties().entries().contains(own) ? own : general;
  };
  ProxyRule rule{{.users = settings.list(key("users")), .groups = settings.list(key("groups"))}};
  const std::vector<std::string> anyone{"*"};
  rule.targets.everyone = rule.targets.users == anyone || rule.targets.groups == anyone;
  for (const std::string& host : settings.list(key("hosts"))) {
    if (lower_case(host) == "localhost") {
      rule.hosts.insert(rule.hosts.end(), {"127.0.0.1", "::1"});
    } else {
      rule.hosts.push_back(host);
    }
  }
  return rule;
}

// YARN counts a delay in offers from nodes, and every node has made one after a heartbeat interval.
Duration fair_locality_delay(Settings& settings, std::string_view level) {
  const Fraction of_nodes =
      settings.decimal(fmt::format("yarn.scheduler.fair.locality.threshold.{}", level), -1, 1)
          .value_or(Fraction{});
  const auto delay_ms = settings.integer(
      fmt::format("yarn.scheduler.fair.locality-delay-{}-ms", level), -1, INT32_MAX);
  return std::chrono::milliseconds(
      std::max<int64_t>(delay_ms > -1 ? *delay_ms : of_nodes.of(1000), 0));
}

template <class Value>
void assign_if_set(Value& field, const std::optional<Value>& setting) {
  if (setting) field = *setting;
}

}  // namespace

ResourceTypes read_resource_types(Settings& settings, const ResourceTypes& earlier) {
  constexpr std::string_view kKey = "yarn.resource-types";
  ResourceTypes types;
  for (size_t type = types.size(); type < earlier.size(); ++type) {
    types.declare(earlier.name(type), read_type_unit(settings, earlier.name(type)));
  }
  for (const std::string& written : settings.list(kKey)) {
    const std::string name = canonical_type_name(written);
    if (name == kMemoryName || name == kVcoresName) {
      settings.warn(kKey, fmt::format(", but {} is built in, and need not be declared", name));
      continue;
    }
    if (!is_type_name(name)) {
      settings.error(kKey, fmt::format(", but a type's name has only letters, digits and . - _ /, "
                                       "unlike {}",
                                       in_quotes(name)));
      continue;
    }
    try {
      types.declare(name, read_type_unit(settings, name));
    } catch (const InputError& error) {
      settings.error(kKey, fmt::format(", but {}", error.what()));
    }
  }
  return types;
}

void read_allocation_bounds(Settings& settings, bool has_queue_file, QueuePlan& plan) {
  const Resources default_minimum = has_queue_file ? Resources{{1024, 1}} : Resources{{1, 0}};
  const Resources default_maximum{{8192, 4}};
  Resources maximum;
  for (size_t type = 0; type < plan.types.size(); ++type) {
    const auto least = read_allocation_bound(settings, plan.types, type, "minimum");
    const auto most = read_allocation_bound(settings, plan.types, type, "maximum");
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
      step = read_allocation_bound(settings, plan.types, type, "increment")
                 .amount.value_or(default_minimum[type]);
    } else if (built_in && has_queue_file && least.amount == 0) {
      settings.error(least.key, ", and the CapacityScheduler needs at least 1");
    }
    plan.allocation_step[type] = std::max<int64_t>(step, 1);
  }
  // A container of nothing could be granted without end.
  plan.minimum_allocation[kMemory] = std::max<int64_t>(plan.minimum_allocation[kMemory], 1);
  if (plan.limited_by_largest_node.count() < plan.types.size()) plan.maximum_allocation = maximum;
}

int32_t read_max_priority(Settings& settings) {
  return static_cast<int32_t>(
      settings.integer("yarn.cluster.max-application-priority", 0, INT32_MAX).value_or(0));
}

AccessRules read_access_rules(Settings& settings) {
  AccessRules rules;
  rules.enabled = settings.flag("yarn.acl.enable").value_or(false);
  assign_if_set(rules.administrators, read_access_list(settings, "yarn.admin.acl"));
  if (rules.enabled && rules.administrators.everyone) {
    settings.warn("yarn.acl.enable",
                  ", but yarn.admin.acl is *, so anyone may administer any queue");
  }
  for (const std::string_view prefix : {kHadoopProxyPrefix, kManagerProxyPrefix}) {
    for (const auto& [rest, value] : settings.properties().with_prefix(prefix)) {
      const std::string user = rest.substr(0, rest.rfind('.'));
      if (!rules.proxies.contains(user)) rules.proxies[user] = read_proxy_rule(settings, user);
    }
  }
  constexpr std::string_view kGroupsKey = "hadoop.user.group.static.mapping.overrides";
  for (const std::string& entry : split_list(settings.text(kGroupsKey).value_or("dr.who=;"), ';')) {
    const std::vector<std::string> sides = split_list(entry, '=');
    if (sides.empty() || sides.size() > 2 || entry.starts_with('=')) {
      settings.error(kGroupsKey,
                     fmt::format(", in which {} is not USER=GROUP,GROUP", in_quotes(entry)));
      continue;
    }
    rules.static_groups[sides[0]] = split_list(sides.size() == 2 ? sides[1] : "");
  }
  return rules;
}

PlacementTerms read_placement_terms(Settings& settings, Dialect dialect) {
  PlacementTerms terms;
  if (dialect == Dialect::fair) {
    terms.host_delay = fair_locality_delay(settings, "node");
    terms.rack_delay = fair_locality_delay(settings, "rack");
  } else {
    const auto host_offers = settings.integer("yarn.scheduler.capacity.node-locality-delay");
    const auto rack_offers =
        settings.integer("yarn.scheduler.capacity.rack-locality-additional-delay");
    if (host_offers && *host_offers <= 0) terms.host_delay = {};
    if (rack_offers == 0 || (host_offers && *host_offers < 0)) terms.rack_delay = {};
  }
  assign_if_set(terms.host_delay, settings.duration("heddle.placement.host-delay-ms"));
  assign_if_set(terms.rack_delay, settings.duration("heddle.placement.rack-delay-ms"));
  if (settings.word("heddle.placement.node-choice", {"spread", "pack"}) == "pack") {
    terms.node_choice = NodeChoice::pack;
  }
  terms.shared_labels = settings.list("heddle.node-labels.non-exclusive");
  return terms;
}

PreemptionTerms read_preemption_terms(Settings& settings, Dialect dialect) {
  PreemptionTerms terms;
  const std::string monitor = "yarn.resourcemanager.monitor.capacity.preemption.";
  const std::string within = monitor + "intra-queue-preemption.";
  terms.observe_only = settings.flag(monitor + "observe_only").value_or(false);
  std::string interval_key = monitor + "monitoring_interval";
  if (dialect == Dialect::fair) {
    const std::string fair = "yarn.scheduler.fair.";
    terms.enabled = settings.flag(fair + "preemption").value_or(false);
    interval_key = fair + "update-interval-ms";
    terms.interval = std::chrono::milliseconds(500);
    assign_if_set(terms.grace, settings.duration(fair + "waitTimeBeforeKill"));
    assign_if_set(terms.cluster_utilization_threshold,
                  settings.decimal(fair + "preemption.cluster-utilization-threshold", 0, 1));
  } else {
    terms.enabled = settings.flag("yarn.resourcemanager.scheduler.monitor.enable").value_or(false);
    assign_if_set(terms.grace, settings.duration(monitor + "max_wait_before_kill"));
    assign_if_set(terms.most_per_round,
                  settings.decimal(monitor + "total_preemption_per_round", 0, 1));
    assign_if_set(terms.ignored_over_capacity,
                  settings.decimal(monitor + "max_ignored_over_capacity", 0, kMaxWeight));
    assign_if_set(terms.termination_factor,
                  settings.decimal(monitor + "natural_termination_factor", 0, 1));
    assign_if_set(terms.within_queues, settings.flag(within + "enabled"));
    assign_if_set(terms.within_minimum_threshold,
                  settings.decimal(within + "minimum-threshold", 0, kMaxWeight));
    assign_if_set(terms.within_most_per_round,
                  settings.decimal(within + "max-allowable-limit", 0, kMaxWeight));
    terms.within_priority_first =
        settings.word(within + "preemption-order-policy", {"userlimit_first", "priority_first"}) ==
        "priority_first";
  }
  assign_if_set(terms.interval, settings.duration(interval_key));
  if (terms.interval == Duration::zero()) settings.error(interval_key, ", and must be above 0");
  return terms;
}

OverAllocationTerms read_over_allocation_terms(Settings& settings) {
  const auto threshold = [&](std::string_view kind) -> std::optional<Fraction> {
    const std::string key =
        fmt::format("yarn.nodemanager.overallocation.{}-utilization-threshold", kind);
    const auto value = settings.decimal(key, -1, 1);
    if (!value) return std::nullopt;
    return std::max(*value, Fraction{});
  };
  OverAllocationTerms terms;
  const Fraction general = threshold("general").value_or(Fraction{});
  terms.memory_threshold = threshold("memory").value_or(general);
  terms.cpu_threshold = threshold("cpu").value_or(general);
  for (const auto& [kind, admits] :
       {std::pair{"memory", terms.memory_threshold}, std::pair{"cpu", terms.cpu_threshold}}) {
    const std::string key =
        fmt::format("yarn.nodemanager.overallocation.preemption-threshold.{}", kind);
    const auto evicts = terms.enabled() ? settings.decimal(key) : std::nullopt;
    if (!evicts || *evicts > admits) continue;
    settings.warn(key,
                  ", which is not above the utilization threshold, so opportunistic containers "
                  "will start only to be evicted");
  }
  assign_if_set(terms.most_per_node,
                settings.decimal("heddle.overallocation.most-per-node", 0, 100));
  return terms;
}

bool read_takes_opportunistic(Settings& settings, std::string_view path, bool inherited) {
  return settings.flag(fmt::format("heddle.queue.{}.opportunistic", path)).value_or(inherited);
}

}  // namespace heddle
