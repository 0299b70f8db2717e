#include "policies/config/checks/likely_mistakes.h"

#include <fmt/core.h>

#include "policies/config/files/assignments.h"
#include "policies/config/files/nearest_name.h"
#include "policies/config/keys/access_keys.h"
#include "policies/config/keys/agent_keys.h"
#include "policies/config/keys/capacity_keys.h"
#include "policies/config/keys/daemon_keys.h"
#include "policies/config/keys/health_keys.h"
#include "policies/config/keys/known_keys.h"
#include "policies/config/keys/master_keys.h"
#include "policies/config/keys/node_keys.h"
#include "policies/config/keys/queue_keys.h"
#include "policies/config/keys/resource_keys.h"
#include "policies/config/site/access_lists.h"
#include "policies/model/partition_settings.h"
#include "policies/model/resource_text.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

// These warn without counting the key as read, since that would hide that it has no effect.
void warn_about(Settings& settings, std::string_view key, std::string_view text) {
  settings.findings().warn(settings.properties().finding(key, text));
}

void warn_of_joined_entries(Settings& settings, std::string_view key, std::string_view separators) {
  for (const std::string& entry : settings.properties().list(key)) {
    if (!has_any_of(entry, separators)) continue;
    return warn_about(
        settings, key,
        fmt::format(", in which {} is one entry; only commas separate entries", in_quotes(entry)));
  }
}

// What a shell would expand, and Hadoop takes as it is written.
void warn_of_shell_syntax(Settings& settings, std::string_view key, std::string_view marks,
                          std::string_view remedy) {
  for (const std::string& entry : settings.properties().list(key)) {
    if (!has_any_of(entry, marks) || entry.find("${") != std::string::npos) continue;
    return warn_about(settings, key,
                      fmt::format(", in which {} is not expanded; {}", in_quotes(entry), remedy));
  }
}

void check_lists(Settings& settings) {
  using keys::Form;
  const auto check_paths = [&](std::string_view key) {
    warn_of_shell_syntax(settings, key, "~$*", "write each path in full, or use ${env.NAME}");
  };
  for (const keys::KnownKey& known : keys::known_keys()) {
    const std::string& key = known.pattern;
    if (known.form == Form::names || known.form == Form::accounts || known.form == Form::folders)
      warn_of_joined_entries(settings, key, " \t\n;");
    if (known.form == Form::phrases) warn_of_joined_entries(settings, key, "\t\n;");
    if (known.form == Form::folders) check_paths(key);
    if (known.form == Form::accounts)
      warn_of_shell_syntax(settings, key, "*", "list each account's name");
  }
  check_paths(keys::kRecoveryFolder);
  check_paths(keys::kStateFolder);
  warn_of_shell_syntax(settings, keys::kEnvironmentWhitelist,
                       "$*=", "list each variable's name alone");
}

void check_proxy_list(Settings& settings, std::string_view key, bool lists_hosts) {
  const std::vector<std::string> entries = settings.properties().list(key);
  if (entries == std::vector<std::string>{"*"}) return;
  for (const std::string& entry : entries) {
    if (lists_hosts && (entry == "*" || is_address_block(entry))) continue;
    if (lists_hosts && has_any_of(entry, "/:")) {
      warn_about(
          settings, key,
          fmt::format(", in which {} is no host name, address or CIDR block", in_quotes(entry)));
    }
    if (const auto fault = unmatchable_name(entry)) warn_about(settings, key, *fault);
  }
}

void check_proxy_rule(Settings& settings, const std::string& user) {
  std::string some_key;
  for (const keys::ListKey* list :
       {&keys::kProxyUsers, &keys::kProxyGroups, &keys::kProxyHosts, &keys::kManagerProxyUsers,
        &keys::kManagerProxyGroups, &keys::kManagerProxyHosts}) {
    const auto key = list->with(user);
    if (settings.properties().get_if_set(key)) some_key = key.name;
    check_proxy_list(settings, key,
                     list == &keys::kProxyHosts || list == &keys::kManagerProxyHosts);
  }
  const auto has = [&](const keys::ListKey& general, const keys::ListKey& own) {
    return settings.has(general.with(user)) || settings.has(own.with(user));
  };
  const bool has_hosts = has(keys::kProxyHosts, keys::kManagerProxyHosts);
  const bool has_targets = has(keys::kProxyUsers, keys::kManagerProxyUsers) ||
                           has(keys::kProxyGroups, keys::kManagerProxyGroups);
  if (some_key.empty() || (has_hosts && has_targets)) return;
  warn_about(settings, some_key,
             fmt::format(", but {} can act as no one until {} is set", user,
                         has_hosts ? keys::kProxyUsers.with(user).name + " or .groups"
                                   : keys::kProxyHosts.with(user).name));
}

std::string capacity_key(std::string_view path, std::string_view label) {
  return keys::of_queue(path, keys::of_label(label, keys::kQueueCapacity)).name;
}

bool reaches_label(const QueueSpec& queue, const std::string& label) {
  return !queue.accessible_labels || std::ranges::count(*queue.accessible_labels, label) > 0;
}

bool can_hold_on(const QueuePlan& plan, const QueueSpec& queue, const std::string& label) {
  return reaches_label(queue, label) &&
         find_partition_settings(plan.dialect, queue, label) != nullptr;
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
             fmt::format(", a label that no queue can use; set {}", capacity_key("QUEUE", *label)));
}

void check_queue_labels(Settings& settings, const QueuePlan& plan, const QueueSpec& queue) {
  const auto labels_key = keys::of_queue(queue.path, keys::kQueueLabels);
  const QueueSpec& parent = plan.tree[*queue.parent];
  warn_of_joined_entries(settings, labels_key, " \t\n;&|");
  for (const auto& [label, configured] : queue.partitions) {
    const std::string key = capacity_key(queue.path, label);
    if (label.empty() || !settings.has(key) || configured.minimum[kMemory].share == Fraction{})
      continue;
    if (!reaches_label(queue, label)) {
      warn_about(settings, key, fmt::format(", but {} does not list {}", labels_key, label));
    } else if (find_partition_settings(plan.dialect, parent, label) == nullptr) {
      warn_about(
          settings, key,
          fmt::format(", which gives nothing until {} is set", capacity_key(parent.path, label)));
    }
  }
  const auto key = keys::of_queue(queue.path, keys::kQueueDefaultLabel);
  // A queue that lists its labels has had this warning about the list.
  if (queue.leaf && settings.has(key) && !settings.has(labels_key) &&
      !can_hold_on(plan, queue, queue.default_label)) {
    warn_about(settings, key,
               fmt::format(", but the queue can hold nothing on such nodes until {} is set",
                           capacity_key(queue.path, queue.default_label)));
  }
}

void check_largest_container(Settings& settings, const QueuePlan& plan, const QueueSpec& queue) {
  const auto& largest = queue.admission.maximum_allocation;
  if (!largest || (*largest)[kMemory] >= plan.minimum_allocation[kMemory]) return;
  for (const std::string_view ending :
       {keys::kQueueMaximumAllocation.name, keys::kQueueMaximumAllocationMb.name}) {
    const std::string key = keys::queue_prefix(queue.path).append(ending);
    if (!settings.has(key)) continue;
    return warn_about(settings, key,
                      fmt::format(", below {}, {}", keys::kMinimumAllocationMb,
                                  plan.minimum_allocation[kMemory]));
  }
}

void check_node_size(Settings& settings, const QueuePlan& plan) {
  const auto memory = parse_integer(settings.properties().text(keys::kNodeMemory).value_or(""));
  if (memory > 0 && memory < plan.minimum_allocation[kMemory]) {
    warn_about(settings, keys::kNodeMemory,
               fmt::format(", below {}, {}, so no container fits", keys::kMinimumAllocationMb,
                           plan.minimum_allocation[kMemory]));
  }
  std::vector<std::string_view> declared;
  for (size_t type = 0; type < plan.types.size(); ++type) declared.push_back(plan.types.name(type));
  for (const std::string& type : settings.properties().names_in(keys::kNodeResource)) {
    if (plan.types.find(canonical_type_name(type))) continue;
    const auto nearest = nearest_name(type, declared);
    warn_about(
        settings, keys::kNodeResource.with(type),
        fmt::format(
            ", but the manager drops it unless its {} declares {}{}", keys::kResourceTypes, type,
            nearest ? fmt::format("; did you mean {}?", keys::kNodeResource.with(*nearest)) : ""));
  }
}

void check_user_limit(Settings& settings, const QueueSpec& queue) {
  const auto key = keys::of_queue(queue.path, keys::kQueueUserLimitFactor);
  if (!queue.leaf || !queue.user_limit || !settings.has(key)) return;
  if (queue.user_limit->factor == Fraction{})
    warn_about(settings, key, ", which lets no application run there; -1 sets no limit");
}

// Values within their ranges, with which no container could ever run.
void check_standstills(Settings& settings) {
  const auto number = [&](std::string_view key) {
    return parse_decimal(settings.properties().text(key).value_or(""));
  };
  if (const auto mark = number(keys::kDiskFullPercent); mark && *mark <= Fraction::whole(1)) {
    warn_about(settings, keys::kDiskFullPercent,
               ", but it is a percentage, so every disk counts as full; 100 sets no mark");
  }
  for (const std::string& key :
       {std::string(keys::kMaximumAllocationVcores), std::string(keys::kMaxApplications),
        keys::of_every_queue(keys::kQueueMaxParallelApps).name,
        std::string(keys::kAnyUserMaxParallelApps),
        keys::of_every_queue(keys::kQueueUserLimitFactor).name}) {
    if (number(key) == Fraction{}) warn_about(settings, key, ", which lets no application run");
  }
  if (const auto expiry = number(keys::kMasterExpiry);
      expiry > Fraction{} && expiry < Fraction::whole(1000)) {
    warn_about(settings, keys::kMasterExpiry,
               ", but it is in milliseconds, so masters expire between their heartbeats");
  }
  try {
    const Properties& site = settings.properties();
    if (site.get(keys::kNodeExpiry) > site.get(keys::kHeartbeatInterval)) return;
    warn_about(settings,
               settings.has(keys::kNodeExpiry) ? keys::kNodeExpiry : keys::kHeartbeatInterval,
               fmt::format(", so nodes are lost between heartbeats; make {} longer than {}",
                           keys::kNodeExpiry, keys::kHeartbeatInterval));
  } catch (const ConfigError& error) {
    settings.findings().error(error.finding);
  }
}

void check_health_scripts(Settings& settings) {
  const std::vector<std::string> names = settings.properties().get(keys::kHealthScripts);
  for (const std::string& name : names) {
    const auto path_key = keys::kHealthScriptPath.with(name);
    if (name == keys::kHealthScripts.by_default || settings.has(path_key)) continue;
    warn_about(settings, keys::kHealthScripts, fmt::format(", but {} is unset", path_key));
  }
  const std::string prefix(keys::kHealthScriptPrefix);
  for (const auto& [rest, value] : settings.properties().with_prefix(prefix)) {
    const size_t dot = rest.rfind('.');
    if (dot == std::string::npos || std::ranges::count(names, rest.substr(0, dot)) > 0) continue;
    const auto nearest = nearest_name(rest.substr(0, dot), {names.begin(), names.end()});
    warn_about(
        settings, prefix + rest,
        fmt::format(", but {} does not list {}{}", keys::kHealthScripts, rest.substr(0, dot),
                    nearest ? "; did you mean " + prefix + *nearest + rest.substr(dot) + "?" : ""));
  }
}

void check_imposed_variables(Settings& settings) {
  for (const std::string& item :
       parse_assignments(settings.properties().get(keys::kAdminEnvironment)).skipped) {
    warn_about(settings, keys::kAdminEnvironment,
               fmt::format(", in which {} is not NAME=VALUE, and is skipped; give a value that "
                           "holds a comma as {}",
                           in_quotes(item), keys::kAdminVariable.with("NAME")));
  }
}

void check_minimum_version(Settings& settings) {
  const std::string version = settings.properties().get(keys::kMinimumNodeVersion);
  if (lower_case(version) == "none" || version == "EqualToRM" || std::isdigit(version[0]) != 0)
    return;
  warn_about(settings, keys::kMinimumNodeVersion,
             ", which refuses no node; write NONE, EqualToRM or a version");
}

}  // namespace

void warn_of_likely_mistakes(Settings& settings, const QueuePlan& plan) {
  check_lists(settings);
  for (const auto& [user, rule] : plan.access.proxies) check_proxy_rule(settings, user);
  check_node_size(settings, plan);
  check_standstills(settings);
  check_health_scripts(settings);
  check_imposed_variables(settings);
  check_minimum_version(settings);
  for (const keys::TextKey& key : {keys::kNodeLabel, keys::kDefaultMasterLabel}) {
    warn_of_joined_entries(settings, key, " \t\n;&|");
    if (settings.properties().list(key).size() > 1) {
      warn_about(settings, key, ", but it takes one label");
    } else {
      check_label_is_usable(settings, plan, key);
    }
  }
  for (const std::string& key :
       {std::string(keys::kAdminAcl), keys::of_queue("root", keys::kQueueSubmitAcl).name,
        keys::of_queue("root", keys::kQueueAdministerAcl).name}) {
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
