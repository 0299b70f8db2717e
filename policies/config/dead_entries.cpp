#include "policies/config/dead_entries.h"

#include <fmt/core.h>

#include "policies/config/capacity/capacity_queue.h"
#include "policies/config/files/assignments.h"
#include "policies/config/files/nearest_name.h"
#include "policies/config/site/access_lists.h"
#include "policies/model/partition_terms.h"
#include "policies/model/resource_text.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

// These warn without counting the key as read, since that would hide that it has no effect.
void warn_about(Settings& settings, std::string_view key, std::string_view text) {
  settings.findings().warn({}, settings.properties().complaint(key, text));
}

void warn_of_joined_entries(Settings& settings, std::string_view key, std::string_view separators) {
  for (const std::string& entry : settings.properties().list(key)) {
    if (!has_any_of(entry, separators)) continue;
    return warn_about(
        settings, key,
        fmt::format(", in which {} is one entry; only commas separate entries", in_quotes(entry)));
  }
}

void check_separators(Settings& settings) {
  for (const char* key :
       {"yarn.nodemanager.env-whitelist", "heddle.web.host-names", "heddle.manager.node-accounts",
        "heddle.agent.manager-accounts", "heddle.migration.stop-foreign-containers-on",
        "heddle.node-labels.non-exclusive", "yarn.resourcemanager.ha.rm-ids",
        "yarn.nodemanager.health-checker.scripts", "hadoop.zk.address"}) {
    warn_of_joined_entries(settings, key, " \t\n;");
  }
  // A type, such as "Apache Flink", may have a space.
  for (const char* key :
       {"heddle.stock-nodes.application-types", "heddle.overallocation.application-types"}) {
    warn_of_joined_entries(settings, key, "\t\n;");
  }
  for (const char* key : {"yarn.nodemanager.local-dirs", "yarn.nodemanager.log-dirs"})
    warn_of_joined_entries(settings, key, " \t\n;");
}

// What a shell would expand, and Hadoop takes as it is written.
void check_shell_habits(Settings& settings) {
  const auto check = [&](std::string_view key, std::string_view marks, std::string_view remedy) {
    for (const std::string& entry : settings.properties().list(key)) {
      if (!has_any_of(entry, marks) || entry.find("${") != std::string::npos) continue;
      return warn_about(settings, key,
                        fmt::format(", in which {} is not expanded; {}", in_quotes(entry), remedy));
    }
  };
  for (const char* key : {"yarn.nodemanager.local-dirs", "yarn.nodemanager.log-dirs",
                          "yarn.nodemanager.recovery.dir", "heddle.manager.state-dir"}) {
    check(key, "~$*", "write each path in full, or use ${env.NAME}");
  }
  check("yarn.nodemanager.env-whitelist", "$*=", "list each variable's name alone");
  for (const char* key : {"heddle.manager.node-accounts", "heddle.agent.manager-accounts"})
    check(key, "*", "list each account's name");
}

void check_proxy_rules(Settings& settings, const AccessRules& rules) {
  for (const auto& [user, rule] : rules.proxies) {
    std::string some_key;
    for (const char* owner : {"hadoop", "yarn.resourcemanager"}) {
      for (const std::string_view ending : {"users", "groups", "hosts"}) {
        const std::string key = fmt::format("{}.proxyuser.{}.{}", owner, user, ending);
        const std::vector<std::string> entries = settings.properties().list(key);
        if (!entries.empty()) some_key = key;
        if (entries == std::vector<std::string>{"*"}) continue;
        for (const std::string& entry : entries) {
          if (ending == "hosts" && (entry == "*" || is_address_block(entry))) continue;
          if (ending == "hosts" && has_any_of(entry, "/:")) {
            warn_about(settings, key,
                       fmt::format(", in which {} is no host name, address or CIDR block",
                                   in_quotes(entry)));
          }
          if (const auto fault = unmatchable_name(entry)) warn_about(settings, key, *fault);
        }
      }
    }
    const auto lacks = [&, &user = user](const char* ending) {
      return !settings.has(fmt::format("hadoop.proxyuser.{}.{}", user, ending)) &&
             !settings.has(fmt::format("yarn.resourcemanager.proxyuser.{}.{}", user, ending));
    };
    if (some_key.empty() || (!lacks("hosts") && !(lacks("users") && lacks("groups")))) continue;
    warn_about(settings, some_key,
               fmt::format(", but {0} can act as no one until hadoop.proxyuser.{0}.{1} is set",
                           user, lacks("hosts") ? "hosts" : "users or .groups"));
  }
}

bool reaches_label(const QueueSpec& queue, const std::string& label) {
  return !queue.accessible_labels || std::ranges::count(*queue.accessible_labels, label) > 0;
}

bool can_hold_on(const QueuePlan& plan, const QueueSpec& queue, const std::string& label) {
  return reaches_label(queue, label) && find_partition_terms(plan.dialect, queue, label) != nullptr;
}

void check_label_is_usable(Settings& settings, const QueuePlan& plan, std::string_view key) {
  const auto label = settings.properties().text(key);
  if (!label || std::ranges::any_of(plan.tree, [&](const QueueSpec& queue) {
        return queue.parent && (queue.leaf || queue.templates) && can_hold_on(plan, queue, *label);
      })) {
    return;
  }
  if (plan.dialect == Dialect::fair || (plan.tree.size() == 1 && plan.tree[0].templates)) return;
  warn_about(settings, key,
             fmt::format(", a label that no queue can use; set {}QUEUE.{}", kCapacityPrefix,
                         label_key_ending(*label, "capacity")));
}

void check_queue_labels(Settings& settings, const QueuePlan& plan, const QueueSpec& queue) {
  const std::string prefix = queue_key_prefix(queue.path);
  const QueueSpec& parent = plan.tree[*queue.parent];
  warn_of_joined_entries(settings, prefix + "accessible-node-labels", " \t\n;&|");
  for (const auto& [label, terms] : queue.partitions) {
    const std::string key = prefix + label_key_ending(label, "capacity");
    if (label.empty() || !settings.has(key) || terms.minimum[kMemory].share == Fraction{}) continue;
    if (!reaches_label(queue, label)) {
      warn_about(settings, key,
                 fmt::format(", but {}accessible-node-labels does not list {}", prefix, label));
    } else if (find_partition_terms(plan.dialect, parent, label) == nullptr) {
      warn_about(settings, key,
                 fmt::format(", which gives nothing until {}{} is set",
                             queue_key_prefix(parent.path), label_key_ending(label, "capacity")));
    }
  }
  const std::string key = prefix + "default-node-label-expression";
  // A queue that lists its labels has had this warning about the list.
  if (queue.leaf && settings.has(key) && !settings.has(prefix + "accessible-node-labels") &&
      !can_hold_on(plan, queue, queue.default_label)) {
    warn_about(settings, key,
               fmt::format(", but the queue can hold nothing on such nodes until {}{} is set",
                           prefix, label_key_ending(queue.default_label, "capacity")));
  }
}

void check_largest_container(Settings& settings, const QueuePlan& plan, const QueueSpec& queue) {
  const auto& largest = queue.admission.maximum_allocation;
  if (!largest || (*largest)[kMemory] >= plan.minimum_allocation[kMemory]) return;
  for (const char* ending : {"maximum-allocation", "maximum-allocation-mb"}) {
    const std::string key = queue_key_prefix(queue.path) + ending;
    if (!settings.has(key)) continue;
    return warn_about(settings, key,
                      fmt::format(", below yarn.scheduler.minimum-allocation-mb, {}",
                                  plan.minimum_allocation[kMemory]));
  }
}

void check_node_size(Settings& settings, const QueuePlan& plan) {
  constexpr std::string_view kMemoryKey = "yarn.nodemanager.resource.memory-mb";
  const auto memory = parse_integer(settings.properties().text(kMemoryKey).value_or(""));
  if (memory > 0 && memory < plan.minimum_allocation[kMemory]) {
    warn_about(settings, kMemoryKey,
               fmt::format(", below yarn.scheduler.minimum-allocation-mb, {}, so no container fits",
                           plan.minimum_allocation[kMemory]));
  }
  constexpr std::string_view kPrefix = "yarn.nodemanager.resource-type.";
  std::vector<std::string_view> declared;
  for (size_t type = 0; type < plan.types.size(); ++type) declared.push_back(plan.types.name(type));
  for (const auto& [type, amount] : settings.properties().with_prefix(kPrefix)) {
    if (plan.types.find(canonical_type_name(type))) continue;
    const auto nearest = nearest_name(type, declared);
    warn_about(
        settings, fmt::format("{}{}", kPrefix, type),
        fmt::format(", but the manager drops it unless its yarn.resource-types declares {}{}", type,
                    nearest ? fmt::format("; did you mean {}{}?", kPrefix, *nearest) : ""));
  }
}

void check_user_limit(Settings& settings, const QueueSpec& queue) {
  const std::string key = queue_key_prefix(queue.path) + "user-limit-factor";
  if (!queue.leaf || !queue.user_limit || !settings.has(key)) return;
  if (queue.user_limit->factor == Fraction{})
    warn_about(settings, key, ", which lets no application run there; -1 sets no limit");
}

// Values within their ranges, with which no container could ever run.
void check_standstills(Settings& settings) {
  const auto number = [&](std::string_view key) {
    return parse_decimal(settings.properties().text(key).value_or(""));
  };
  constexpr std::string_view kFullKey =
      "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage";
  if (const auto mark = number(kFullKey); mark && *mark <= Fraction::whole(1)) {
    warn_about(settings, kFullKey,
               ", but it is a percentage, so every disk counts as full; 100 sets no mark");
  }
  for (const char* key :
       {"yarn.scheduler.maximum-allocation-vcores", "yarn.scheduler.capacity.maximum-applications",
        "yarn.scheduler.capacity.max-parallel-apps",
        "yarn.scheduler.capacity.user.max-parallel-apps",
        "yarn.scheduler.capacity.user-limit-factor"}) {
    if (number(key) == Fraction{}) warn_about(settings, key, ", which lets no application run");
  }
  constexpr std::string_view kMasterExpiryKey = "yarn.am.liveness-monitor.expiry-interval-ms";
  if (const auto expiry = number(kMasterExpiryKey);
      expiry > Fraction{} && expiry < Fraction::whole(1000)) {
    warn_about(settings, kMasterExpiryKey,
               ", but it is in milliseconds, so masters expire between their heartbeats");
  }
  constexpr std::string_view kExpiryKey = "yarn.nm.liveness-monitor.expiry-interval-ms";
  constexpr std::string_view kBeatKey = "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms";
  try {
    using namespace std::chrono_literals;
    const Properties& site = settings.properties();
    const Duration expiry = site.duration(kExpiryKey, 1ms).value_or(10min);
    if (expiry <= 0ms || expiry > site.duration(kBeatKey, 1ms).value_or(1s)) return;
    warn_about(settings, settings.has(kExpiryKey) ? kExpiryKey : kBeatKey,
               fmt::format(", so nodes are lost between heartbeats; make {} longer than {}",
                           kExpiryKey, kBeatKey));
  } catch (const InputError& error) {
    settings.findings().error(error.what());
  }
}

void check_health_scripts(Settings& settings) {
  const std::string prefix = "yarn.nodemanager.health-checker.";
  std::vector<std::string> names = settings.properties().list(prefix + "scripts");
  for (const std::string& name : names) {
    if (name == "script" || settings.has(prefix + name + ".path")) continue;  // YARN's default.
    warn_about(settings, prefix + "scripts", fmt::format(", but {}{}.path is unset", prefix, name));
  }
  if (names.empty()) names = {"script"};
  for (const auto& [rest, value] : settings.properties().with_prefix(prefix)) {
    const size_t dot = rest.rfind('.');
    if (dot == std::string::npos || std::ranges::count(names, rest.substr(0, dot)) > 0) continue;
    const auto nearest = nearest_name(rest.substr(0, dot), {names.begin(), names.end()});
    warn_about(
        settings, prefix + rest,
        fmt::format(", but {}scripts does not list {}{}", prefix, rest.substr(0, dot),
                    nearest ? "; did you mean " + prefix + *nearest + rest.substr(dot) + "?" : ""));
  }
}

void check_imposed_variables(Settings& settings) {
  constexpr std::string_view kKey = "yarn.nodemanager.admin-env";
  for (const std::string& item :
       parse_assignments(settings.properties().text(kKey).value_or("")).skipped) {
    warn_about(settings, kKey,
               fmt::format(", in which {} is not NAME=VALUE, and is skipped; give a value that "
                           "holds a comma as {}.NAME",
                           in_quotes(item), kKey));
  }
}

void check_minimum_version(Settings& settings) {
  constexpr std::string_view kKey = "yarn.resourcemanager.nodemanager.minimum.version";
  const std::string version = settings.properties().text(kKey).value_or("NONE");
  if (lower_case(version) == "none" || version == "EqualToRM" || std::isdigit(version[0]) != 0)
    return;
  warn_about(settings, kKey, ", which refuses no node; write NONE, EqualToRM or a version");
}

}  // namespace

void warn_of_dead_entries(Settings& settings, const QueuePlan& plan) {
  check_separators(settings);
  check_shell_habits(settings);
  check_proxy_rules(settings, plan.access);
  check_node_size(settings, plan);
  check_standstills(settings);
  check_health_scripts(settings);
  check_imposed_variables(settings);
  check_minimum_version(settings);
  for (const char* key : {"yarn.nodemanager.node-labels.provider.configured-node-partition",
                          "yarn.node-labels.am.default-node-label-expression"}) {
    warn_of_joined_entries(settings, key, " \t\n;&|");
    if (settings.properties().list(key).size() > 1) {
      warn_about(settings, key, ", but it takes one label");
    } else {
      check_label_is_usable(settings, plan, key);
    }
  }
  for (const char* key : {"yarn.admin.acl", "yarn.scheduler.capacity.root.acl_submit_applications",
                          "yarn.scheduler.capacity.root.acl_administer_queue"}) {
    const auto entry = settings.properties().entries().find(key);
    if (!plan.access.enabled || entry == settings.properties().entries().end()) continue;
    if (!entry->second.value.empty() || !entry->second.place.file) continue;
    settings.findings().warn(
        entry->second.place,
        fmt::format("{} is empty, which leaves it at *; write a single space for nobody", key));
  }
  if (plan.dialect == Dialect::fair) return;
  for (const QueueSpec& queue : plan.tree) {
    if (queue.parent) check_queue_labels(settings, plan, queue);
    check_largest_container(settings, plan, queue);
    check_user_limit(settings, queue);
  }
}

}  // namespace heddle
