#include "actors/agent/configuration/health_configuration.h"

#include <fmt/core.h>

#include <algorithm>

#include "actors/agent/agent_keys.h"
#include "policies/config/files/properties.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

constexpr size_t kMostHealthScripts = 4;
constexpr double kUsualFullDiskPercent = 90;
constexpr Duration kLongestHealthWait = std::chrono::hours(24 * 365);

std::string disk_key(std::string_view name) {
  return fmt::format("yarn.nodemanager.disk-health-checker.{}", name);
}

std::string script_key(std::string_view name) {
  return fmt::format("yarn.nodemanager.health-checker.{}", name);
}

double decimal_up_to(const Properties& site, std::string_view key, double most, double usual) {
  const auto written = site.decimal(key);
  const double value = written ? written->to_double() : usual;
  if (value < 0 || value > most) {
    throw InputError(site.complaint(key, fmt::format(", and must be from 0 to {:g}", most)));
  }
  return value;
}

// As in YARN, 0 means the default.
Duration health_wait(const Properties& site, std::string_view key, Duration usual) {
  const Duration value = site.duration(key, std::chrono::milliseconds(1)).value_or(usual);
  if (value < Duration::zero()) throw InputError(site.complaint(key, ", and must be above 0"));
  return value == Duration::zero() ? usual : std::min(value, kLongestHealthWait);
}

DiskCheckSettings read_disk_check(const Properties& site) {
  DiskCheckSettings disks;
  disks.enabled = site.flag(disk_key("enable")).value_or(true);
  disks.interval = health_wait(site, disk_key("interval-ms"), disks.interval);
  disks.least_good_fraction =
      decimal_up_to(site, disk_key("min-healthy-disks"), 1, disks.least_good_fraction);
  if (site.flag(disk_key("disk-utilization-threshold.enabled")).value_or(true)) {
    disks.full_above_percent =
        decimal_up_to(site, agent_key::kFullDiskPercent, 100, kUsualFullDiskPercent);
    disks.well_at_percent =
        std::min(disks.full_above_percent,
                 decimal_up_to(site, disk_key("disk-utilization-watermark-low-per-disk-percentage"),
                               100, 100));
  }
  if (site.flag(disk_key("disk-free-space-threshold.enabled")).value_or(true)) {
    disks.full_below_free_mb = site.integer(disk_key("min-free-space-per-disk-mb")).value_or(0);
    disks.well_at_free_mb =
        std::max(disks.full_below_free_mb,
                 site.integer(disk_key("min-free-space-per-disk-watermark-high-mb")).value_or(0));
  }
  return disks;
}

std::vector<HealthScript> read_health_scripts(const Properties& site) {
  std::vector<std::string> names = site.list(script_key("scripts"));
  if (names.empty()) names = {"script"};
  if (names.size() > kMostHealthScripts) {
    throw InputError(site.complaint(script_key("scripts"),
                                    fmt::format(", and may name at most {}", kMostHealthScripts)));
  }
  HealthScript usual;
  usual.interval = health_wait(site, script_key("interval-ms"), usual.interval);
  usual.timeout = health_wait(site, script_key("timeout-ms"), usual.timeout);
  std::vector<HealthScript> scripts;
  for (const std::string& name : names) {
    const auto path = site.text(script_key(name + ".path"));
    if (!path) continue;
    std::vector<std::string> command = site.list(script_key(name + ".opts"));
    command.insert(command.begin(), std::filesystem::absolute(*path).string());
    scripts.push_back({std::move(command),
                       health_wait(site, script_key(name + ".interval-ms"), usual.interval),
                       health_wait(site, script_key(name + ".timeout-ms"), usual.timeout)});
  }
  return scripts;
}

}  // namespace

HealthSettings read_health_settings(const Properties& site) {
  return {read_disk_check(site), read_health_scripts(site),
          site.flag(script_key("run-before-startup")).value_or(false)};
}

}  // namespace heddle
