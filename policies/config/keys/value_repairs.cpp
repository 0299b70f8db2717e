#include "policies/config/keys/value_repairs.h"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <limits>

#include "policies/config/keys/known_keys.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();
constexpr double kDayMs = 86'400'000;

struct LenientRange {
  std::string_view pattern;
  double least = 0;
  double most = kUnbounded;
  // What a smaller value counts as, if not as `least`. Empty for the default.
  std::optional<std::string_view> below;
  bool takes_minus_one = false;
};

constexpr LenientRange kLenientRanges[] = {
    {"yarn.nodemanager.disk-health-checker.*-per-disk-percentage", 0, 100},
    {"yarn.nodemanager.disk-health-checker.min-free-space-per-disk-*mb"},
    {"yarn.nodemanager.disk-health-checker.min-healthy-disks", 0, 1},
    {"yarn.nodemanager.container-monitor.interval-ms", 0, kDayMs},
    {"yarn.nodemanager.sleep-delay-before-sigkill.ms", 0, kDayMs},
    {"yarn.nodemanager.localizer.cache.target-size-mb", 0, 1e12},
    {"yarn.nodemanager.localizer.fetch.thread-count", -kUnbounded, 256},
    {"yarn.nodemanager.log.retain-seconds"},
    {"yarn.nodemanager.overallocation.*-utilization-threshold", -1, 0.95},
    {"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", 1, kUnbounded, ""},
    {"yarn.resourcemanager.proxy.connection.timeout", 1, kUnbounded, "1d"},
    {"yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms"},
    {"yarn.resourcemanager.am-scheduling.node-blacklisting-disable-threshold", 0, 1},
    {"yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill"},
    {"yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round", 0, 1},
    {"yarn.resourcemanager.monitor.capacity.preemption.max_ignored_over_capacity", 0, 1e6},
    {"yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor", 0, 1},
    {"yarn.resourcemanager.monitor.capacity.preemption.*.minimum-threshold", 0, 1e6},
    {"yarn.resourcemanager.monitor.capacity.preemption.*.max-allowable-limit", 0, 1e6},
    {"yarn.log-aggregation-status.time-out.ms", 1, kUnbounded, ""},
    {"yarn.cluster.max-application-priority"},
    {"yarn.scheduler.capacity.maximum-applications"},
    {"yarn.scheduler.capacity*.max-parallel-apps"},
    {"yarn.scheduler.capacity*.max-queues"},
    {"yarn.scheduler.capacity*.minimum-user-limit-percent", 0, 100},
    {"yarn.scheduler.capacity*.user-limit-factor", 0, 1e6, std::nullopt, true},
    {"yarn.scheduler.capacity.auto-queue-creation-v2.queue-expiration-time", 0, INT32_MAX},
    {"yarn.scheduler.fair.update-interval-ms", 1, kUnbounded, ""},
    {"yarn.scheduler.fair.waitTimeBeforeKill"},
    {"yarn.scheduler.fair.preemption.cluster-utilization-threshold", 0, 1},
    {"yarn.scheduler.fair.locality.threshold.*", -1, 1},
    {"yarn.scheduler.fair.locality-delay-*-ms", -1, INT32_MAX},
};

std::optional<std::string> within_range(std::string_view key, std::string_view value) {
  double number = 0;
  if (value.ends_with('f') && !value.starts_with("0x")) value.remove_suffix(1);
  if (!absl::SimpleAtod({value.data(), value.size()}, &number)) return std::nullopt;
  for (const LenientRange& range : kLenientRanges) {
    if (!(number < range.least || number > range.most) || (number == -1 && range.takes_minus_one) ||
        !matches_key_pattern(range.pattern, key)) {
      continue;
    }
    if (number < range.least && range.below) return std::string(*range.below);
    return fmt::format("{}", number < range.least ? range.least : range.most);
  }
  return std::nullopt;
}

// Hadoop parses an address as a URI, so it lets a scheme and a path pass.
std::string_view authority_of(std::string_view url) {
  if (const size_t scheme = url.find("://"); scheme != std::string_view::npos)
    url.remove_prefix(scheme + 3);
  return url.substr(0, url.find('/'));
}

std::optional<std::string> without_url_parts(std::string_view key, std::string_view value) {
  if (value.find('/') == std::string_view::npos) return std::nullopt;
  const KnownKey* known = find_known_key(known_keys(), key);
  if (known == nullptr) known = find_known_key(known_keys(), key.substr(0, key.rfind('.')));
  if (known == nullptr || !known->names_a_host()) return std::nullopt;
  // Not "10.0.0.0/8", which is a mistake of another kind.
  if (value.find("://") == std::string_view::npos && !value.ends_with('/')) return std::nullopt;
  if (authority_of(value).empty()) return std::nullopt;
  return std::string(authority_of(value));
}

bool has_port(std::string_view address) {
  return address.find(':') != std::string_view::npos && !address.ends_with(']');
}

// Empty if no entry changes.
template <class Repair>
std::optional<std::string> with_each_entry(std::string_view list, Repair repair) {
  const std::vector<std::string> written = split_list(list);
  std::vector<std::string> entries;
  std::ranges::transform(written, std::back_inserter(entries), repair);
  if (entries == written) return std::nullopt;
  return fmt::format("{}", fmt::join(entries, ","));
}

std::optional<std::string> repaired(std::string_view key, std::string_view value) {
  if (key == "heddle.web.host-names") {
    return with_each_entry(value, [](std::string_view entry) {
      const std::string_view address = authority_of(entry);
      const bool is_bare_ipv6 = !address.starts_with('[') && std::ranges::count(address, ':') > 1;
      return std::string(has_port(address) && !is_bare_ipv6 ? address.substr(0, address.rfind(':'))
                                                            : address);
    });
  }
  if (key == "hadoop.zk.address") {
    // ZooKeeper's Java client assumes the port, and its C client does not.
    return with_each_entry(value, [](std::string entry) {
      const size_t path = std::min(entry.find('/'), entry.size());
      return has_port(entry.substr(0, path)) ? entry : entry.insert(path, ":2181");
    });
  }
  if (auto address = without_url_parts(key, value)) return address;
  return within_range(key, value);
}

// Heads off the two likely misreadings.
std::string meaning_of(std::string_view written, const std::string& value) {
  if (value.empty()) return "the default";
  if (written == "-1" && value == "0") return "0, not as no limit";
  const bool looks_like_percentage =
      (value == "1" || value == "0.95") && parse_integer(written) > 1;
  return looks_like_percentage ? value + "; it is a fraction, so 80% is 0.8" : value;
}

}  // namespace

Properties with_values_repaired(Properties properties, Findings& findings) {
  for (auto& [key, property] : properties.entries()) {
    if (property.value.find("${") != std::string::npos) continue;
    auto value = repaired(key, trimmed(property.value));
    if (!value) continue;
    findings.warn({}, properties.complaint(
                          key, ", and counts as " + meaning_of(trimmed(property.value), *value)));
    property.value = std::move(*value);
  }
  return properties;
}

}  // namespace heddle
