#include "actors/agent/configuration/agent_configuration.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "actors/agent/configuration/health_configuration.h"
#include "actors/agent/containers/inherited_environment.h"
#include "actors/agent/containers/variable_names.h"
#include "actors/agent/isolation/accounts.h"
#include "actors/agent/isolation/executor_file.h"
#include "actors/runtime/machine_name.h"
#include "policies/config/files/assignments.h"
#include "policies/config/files/properties.h"
#include "policies/model/input_error.h"
#include "policies/model/resource_text.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr uint16_t kDefaultNodePort = 8041;
constexpr uint16_t kDefaultNodeWebPort = 8042;
// So that converting MiB to bytes cannot overflow.
constexpr int64_t kMostNodeAmount = int64_t{1} << 40;

[[noreturn]] void refuse_value(const Properties& site, std::string_view key,
                               std::string_view remedy) {
  throw InputError(site.complaint(key, fmt::format(", {}", remedy)));
}

int64_t integer_within(const Properties& site, std::string_view key, int64_t least, int64_t most,
                       int64_t usual) {
  const int64_t value = site.integer(key).value_or(usual);
  if (value < least || value > most) {
    refuse_value(site, key, fmt::format("and must be from {} to {}", least, most));
  }
  return value;
}

Duration milliseconds_within(const Properties& site, std::string_view key, int64_t least,
                             Duration usual) {
  const Duration value = site.duration(key, std::chrono::milliseconds(1)).value_or(usual);
  if (value < std::chrono::milliseconds(least) || value > std::chrono::hours(24)) {
    refuse_value(site, key, fmt::format("and must be from {} ms to a day", least));
  }
  return value;
}

double threshold_at(const Properties& site, std::string_view key, double usual) {
  const auto value = site.decimal(key);
  if (value && (*value <= Fraction{} || *value > Fraction::whole(1))) {
    refuse_value(site, key, "and must be above 0 and at most 1");
  }
  return value ? value->to_double() : usual;
}

std::string read_node_name(const Properties& site) {
  Endpoint node = read_node_address(site);
  if (node.host.empty()) node.host = machine_name();
  if (!parse_endpoint(node.to_string(), 0)) {
    throw InputError(fmt::format("'{}' cannot name a node; set {} to a host name or an IP address",
                                 node.host, agent_key::kHostname));
  }
  return node.to_string();
}

int64_t read_size(const Properties& site, std::string_view key, int64_t detected) {
  if (site.integer(key).value_or(-1) == -1) return detected;
  return integer_within(site, key, 1, kMostNodeAmount, detected);
}

NamedResources read_capacity(const Properties& site) {
  const Resources detected = default_node_size();
  NamedResources capacity{
      {std::string(kMemoryName), read_size(site, agent_key::kMemory, detected[kMemory])},
      {std::string(kVcoresName), read_size(site, agent_key::kVcores, detected[kVcores])}};
  for (const auto& [written, value] : site.with_prefix(agent_key::kTypePrefix)) {
    const std::string key = std::string(agent_key::kTypePrefix) + written;
    const std::string type = canonical_type_name(written);
    const std::string unit =
        type == kMemoryName
            ? "Mi"
            : site.text(fmt::format("yarn.resource-types.{}.units", type)).value_or("");
    int64_t amount = 0;
    try {
      amount = parse_amount(value, unit);
    } catch (const InputError& error) {
      refuse_value(site, key, fmt::format("but {}", error.what()));
    }
    if (type != kMemoryName && type != kVcoresName) {
      capacity.push_back({type, amount});
    } else if (amount < 1 || amount > kMostNodeAmount) {
      refuse_value(site, key, fmt::format("and must be from 1 to {}", kMostNodeAmount));
    } else {
      capacity[type == kMemoryName ? kMemory : kVcores].amount = amount;
    }
  }
  return capacity;
}

std::vector<std::filesystem::path> read_folders(const Properties& site, std::string_view key,
                                                const std::filesystem::path& usual) {
  std::vector<std::filesystem::path> folders;
  for (std::string name : site.list(key)) {
    if (name.starts_with("file:")) name.erase(0, name.starts_with("file://") ? 7 : 5);
    if (name.find("${") != std::string::npos) {
      refuse_value(site, key, "in which a variable is not set; write the folder out");
    }
    if (name.empty() || name.find("://") != std::string::npos) {
      refuse_value(site, key, "and must name local folders");
    }
    folders.push_back(std::filesystem::absolute(name));
  }
  if (folders.empty()) folders.push_back(usual);
  return folders;
}

std::filesystem::path default_agent_folder() {
  const char* const home = std::getenv("HOME");
  if (geteuid() == 0 || home == nullptr || *home != '/') return "/var/lib/heddle";
  return std::filesystem::path(home) / ".local/state/heddle";
}

std::string read_cgroup_choice(const Properties& site) {
  const std::string written = site.text(agent_key::kCgroup).value_or("auto");
  std::string choice = written.starts_with('/') ? written : lower_case(written);
  if (choice != "auto" && choice != "off" && !choice.starts_with('/')) {
    refuse_value(site, agent_key::kCgroup, "and must be auto, off, or a cgroup's folder");
  }
  return choice;
}

TreeLimits read_resource_limits(const Properties& site) {
  constexpr std::string_view kSize = "heddle.agent.localizer.max-resource-mb";
  constexpr std::string_view kEntries = "heddle.agent.localizer.max-resource-entries";
  const TreeLimits usual = HadoopSettings().resource_limits;
  return {integer_within(site, kSize, 1, kMostNodeAmount, usual.bytes >> 20) << 20,
          integer_within(site, kEntries, 1, kMostNodeAmount, usual.entries),
          fmt::format("; {} and {} set the limits", kSize, kEntries)};
}

// As in YARN, the list's values for one name are joined, and a key for that name replaces them.
Variables read_imposed_variables(const Properties& site) {
  const std::string key = "yarn.nodemanager.admin-env";
  Variables variables;
  const auto value_of = [&](const std::string& name) -> std::string& {
    const auto found = std::ranges::find(variables, name, &Variables::value_type::first);
    return (found == variables.end() ? variables.emplace_back(name, "") : *found).second;
  };
  for (const auto& [name, value] : parse_assignments(site.text(key).value_or("")).assignments) {
    std::string& joined = value_of(name);
    joined += joined.empty() ? value : ':' + value;
  }
  for (const auto& [name, value] : site.with_prefix(key + ".")) {
    if (!is_variable_name(name)) refuse_value(site, key + "." + name, "but that names no variable");
    value_of(name) = value;
  }
  return variables;
}

bool names_linux_executor(const Properties& site) {
  return site.text("yarn.nodemanager.container-executor.class")
      .value_or("")
      .ends_with("LinuxContainerExecutor");
}

LogMonitorSettings read_log_monitor(const Properties& site) {
  const std::string prefix = "yarn.nodemanager.container-log-monitor.";
  const LogMonitorSettings usual;
  if (!site.flag(prefix + "enable").value_or(false)) return usual;
  return {
      true, milliseconds_within(site, prefix + "interval-ms", 1, usual.interval),
      integer_within(site, prefix + "dir-size-limit-bytes", 0, INT64_MAX, usual.folder_limit_bytes),
      integer_within(site, prefix + "total-size-limit-bytes", 0, INT64_MAX,
                     usual.total_limit_bytes)};
}

AccountSettings read_account_settings(const Properties& site,
                                      const std::filesystem::path& configuration_folder) {
  using Mode = AccountSettings::Mode;
  const std::optional<bool> limit_users = site.flag(agent_key::kLimitUsers);
  AccountSettings settings;
  if (site.flag(agent_key::kUseOwnAccount).value_or(false) || geteuid() != 0) return settings;
  // A configuration that is written for YARN's setuid executor keeps that executor's default.
  const bool is_limited_in_yarn = site.text(agent_key::kLocalUser) || names_linux_executor(site);
  settings.mode = limit_users.value_or(is_limited_in_yarn) ? Mode::local_user
                  : limit_users.has_value()                ? Mode::submitter
                                                           : Mode::submitter_or_local_user;
  settings.local_user = site.text(agent_key::kLocalUser).value_or(settings.local_user);
  read_executor_file(configuration_folder, settings);
  try {
    if (settings.mode == Mode::local_user) choose_account(settings, "");
  } catch (const std::runtime_error& error) {
    throw InputError(error.what());
  }
  return settings;
}

HadoopSettings read_hadoop_settings(const Properties& site, const AccountSettings& accounts,
                                    const std::filesystem::path& configuration_folder) {
  const HadoopSettings usual;
  const InheritedEnvironment environment(configuration_folder);
  std::string command = site.text(agent_key::kHadoopCommand).value_or(usual.command);
  // The command runs in another folder, where a relative path would not find it.
  if (command.find('/') != std::string::npos) command = std::filesystem::absolute(command);
  const std::string file_system = site.text("fs.defaultFS").value_or("file:");
  const std::vector<std::string> whitelist = site.list("yarn.nodemanager.env-whitelist");
  return {.inherited = environment.for_containers(whitelist),
          .imposed = read_imposed_variables(site),
          .home = site.text("yarn.nodemanager.user-home-dir").value_or(usual.home),
          .java_has_modules = environment.java_has_modules(),
          .forced_path = site.text("yarn.nodemanager.force.path").value_or(""),
          .default_runtime = names_linux_executor(site)
                                 ? site.text("yarn.nodemanager.runtime.linux.type").value_or("")
                                 : "",
          .command = command,
          .command_environment =
              accounts.switches() ? environment.listed(whitelist) : environment.whole(),
          .default_file_system_is_local = file_system.starts_with("file:"),
          .cache_bytes = integer_within(site, "yarn.nodemanager.localizer.cache.target-size-mb", 0,
                                        kMostNodeAmount, usual.cache_bytes >> 20)
                         << 20,
          .downloads_per_application =
              integer_within(site, "yarn.nodemanager.localizer.fetch.thread-count", 1, 256,
                             usual.downloads_per_application),
          .resource_limits = read_resource_limits(site)};
}

}  // namespace

Endpoint read_node_address(const Properties& site) {
  Endpoint node{site.text(agent_key::kHostname).value_or(""), kDefaultNodePort};
  if (const auto address = site.text(agent_key::kAddress)) {
    const auto parsed = parse_endpoint(*address, kDefaultNodePort);
    if (!parsed) refuse_value(site, agent_key::kAddress, "which is not HOST:PORT");
    // YARN's own default is 0.0.0.0:0, which names nothing.
    if (parsed->host != "0.0.0.0" && parsed->host != "::") node.host = parsed->host;
    if (parsed->port != 0) node.port = parsed->port;
  }
  if (node.host == "0.0.0.0" || node.host == "::") node.host.clear();
  return node;
}

Resources default_node_size() {
  const Resources machine = detect_machine_size();
  return {{machine[kMemory] * 4 / 5, machine[kVcores]}};
}

UsageSettings read_usage_settings(const Properties& site) {
  const std::string preemption = "yarn.nodemanager.overallocation.preemption-threshold";
  const UsageSettings usual;
  // In YARN, an interval of 0 turns the monitor off too. Over-allocation still needs its samples.
  const Duration interval = milliseconds_within(
      site, "yarn.nodemanager.container-monitor.interval-ms", 0, usual.sample_interval);
  const bool is_monitored =
      site.flag("yarn.nodemanager.container-monitor.enabled").value_or(true) &&
      interval > Duration::zero();
  return {.sample_interval = interval > Duration::zero()
                                 ? std::max<Duration>(interval, std::chrono::milliseconds(10))
                                 : usual.sample_interval,
          .youth = milliseconds_within(site, "heddle.agent.usage.youth-ms", 0, usual.youth),
          .peak_window =
              milliseconds_within(site, "heddle.agent.usage.peak-window-ms", 0, usual.peak_window),
          .kills_over_memory =
              is_monitored && site.flag("yarn.nodemanager.pmem-check-enabled").value_or(true),
          .memory_eviction_threshold =
              threshold_at(site, preemption + ".memory", usual.memory_eviction_threshold),
          .cpu_eviction_threshold =
              threshold_at(site, preemption + ".cpu", usual.cpu_eviction_threshold),
          .cpu_excess_intervals = integer_within(site, preemption + "-count.cpu", 0, 100'000,
                                                 usual.cpu_excess_intervals)};
}

AgentSettings read_agent_settings(const Properties& site) {
  return {read_node_name(site), read_capacity(site),
          site.text("yarn.nodemanager.node-labels.provider.configured-node-partition").value_or(""),
          read_usage_settings(site)};
}

Endpoint read_bind_address(const Properties& site) {
  const Endpoint node = read_node_address(site);
  return {site.text(agent_key::kBindHost).value_or(node.host.empty() ? "0.0.0.0" : node.host),
          node.port};
}

AgentWebAddress read_web_address(const Properties& site) {
  const auto written = site.text(agent_key::kWebAddress);
  if (!written) return {{"127.0.0.1", 0}, "127.0.0.1"};
  // YARN's default value has this variable, which means every interface if it is unset.
  const auto address =
      parse_endpoint(absl::StrReplaceAll(*written, {{"${yarn.nodemanager.hostname}", "0.0.0.0"}}),
                     kDefaultNodeWebPort);
  if (!address) refuse_value(site, agent_key::kWebAddress, "which is not HOST:PORT");
  const bool is_wildcard = address->host == "0.0.0.0" || address->host == "::";
  return {{site.text(agent_key::kBindHost).value_or(address->host), address->port},
          is_wildcard ? parse_endpoint(read_node_name(site), 0).value().host : address->host};
}

MachineSettings read_machine_settings(const Properties& site, const AgentSettings& agent,
                                      const std::filesystem::path& configuration_folder) {
  const MachineSettings usual;
  const auto recovery = read_folders(site, agent_key::kRecoveryFolder, default_agent_folder());
  if (recovery.size() > 1) refuse_value(site, agent_key::kRecoveryFolder, "and must be one folder");
  const AccountSettings accounts = read_account_settings(site, configuration_folder);
  return {
      .node = agent.name,
      .recovery_folder = recovery[0],
      .local_folders = read_folders(site, agent_key::kLocalFolders, recovery[0] / "work"),
      .log_folders = read_folders(site, agent_key::kLogFolders, recovery[0] / "logs"),
      .supervisor =
          std::filesystem::read_symlink("/proc/self/exe").replace_filename("heddle-supervisor"),
      .has_gpus = amount_of(agent.capacity, kGpuName) > 0,
      .logs_are_private = site.flag("yarn.acl.enable").value_or(false),
      .log_limit_bytes = integer_within(site, "heddle.agent.log.max-bytes", 1024, int64_t{1} << 50,
                                        usual.log_limit_bytes),
      .log_retention = site.duration("yarn.nodemanager.log.retain-seconds", std::chrono::seconds(1))
                           .value_or(usual.log_retention),
      .kill_delay = milliseconds_within(site, "yarn.nodemanager.sleep-delay-before-sigkill.ms", 0,
                                        usual.kill_delay),
      .cgroups =
          {.subtree = read_cgroup_choice(site),
           .node_memory_mb = amount_of(agent.capacity, kMemoryName),
           .limits_memory = agent.usage.kills_over_memory,
           .limits_cpu =
               site.flag("yarn.nodemanager.linux-container-executor.cgroups.strict-resource-usage")
                   .value_or(false)},
      .hadoop = read_hadoop_settings(site, accounts, configuration_folder),
      .accounts = accounts,
      .health = read_health_settings(site),
      .log_monitor = read_log_monitor(site),
      .error_log_pattern =
          site.text("yarn.nodemanager.container.stderr.pattern").value_or(usual.error_log_pattern),
      .error_tail_bytes = integer_within(site, "yarn.nodemanager.container.stderr.tail.bytes", 0,
                                         INT64_MAX, usual.error_tail_bytes),
      .most_diagnostics_characters =
          integer_within(site, "yarn.nodemanager.container-diagnostics-maximum-size", 0, INT32_MAX,
                         usual.most_diagnostics_characters)};
}

}  // namespace heddle
