#include "actors/agent/configuration/health_configuration.h"

#include <fmt/core.h>

#include <algorithm>

#include "policies/config/files/properties.h"
#include "policies/config/keys/health_keys.h"

namespace heddle {
namespace {

constexpr size_t kMostHealthScripts = 4;
constexpr Duration kLongestHealthWait = std::chrono::hours(24 * 365);

// As in YARN, 0 means the default.
Duration health_wait(const Properties& site, const keys::NamedKey<Duration>& key, Duration usual) {
  const Duration value = site.get(key);
  return value == Duration::zero() ? usual : std::min(value, kLongestHealthWait);
}

Duration health_wait(const Properties& site, const keys::DurationKey& key) {
  return health_wait(site, key, key.by_default);
}

DiskCheckSettings read_disk_check(const Properties& site) {
  DiskCheckSettings disks{.enabled = site.get(keys::kDiskCheckEnabled),
                          .interval = health_wait(site, keys::kDiskCheckInterval),
                          .least_good_fraction = site.get(keys::kMinHealthyDisks).to_double()};
  if (site.get(keys::kDiskPercentEnabled)) {
    const Fraction full = site.get(keys::kDiskFullPercent);
    disks.full_above_percent = full.to_double();
    disks.well_at_percent =
        std::min(full, site.get_if_set(keys::kDiskGoodPercent).value_or(full)).to_double();
  }
  if (site.get(keys::kDiskFreeSpaceEnabled)) {
    disks.full_below_free_mb = site.get(keys::kDiskFullFreeMb);
    disks.well_at_free_mb = std::max(disks.full_below_free_mb, site.get(keys::kDiskGoodFreeMb));
  }
  return disks;
}

std::vector<HealthScript> read_health_scripts(const Properties& site) {
  const std::vector<std::string> names = site.get(keys::kHealthScripts);
  if (names.size() > kMostHealthScripts)
    throw site.error(keys::kHealthScripts,
                     fmt::format(", and may name at most {}", kMostHealthScripts));
  const Duration interval = health_wait(site, keys::kHealthInterval);
  const Duration timeout = health_wait(site, keys::kHealthTimeout);
  std::vector<HealthScript> scripts;
  for (const std::string& name : names) {
    const auto path = site.get_if_set(keys::kHealthScriptPath.with(name));
    if (!path) continue;
    std::vector<std::string> command = site.get(keys::kHealthScriptArguments.with(name));
    command.insert(command.begin(), std::filesystem::absolute(*path).string());
    scripts.push_back({std::move(command),
                       health_wait(site, keys::kHealthScriptInterval.with(name), interval),
                       health_wait(site, keys::kHealthScriptTimeout.with(name), timeout)});
  }
  return scripts;
}

}  // namespace

HealthSettings read_health_settings(const Properties& site) {
  return {read_disk_check(site), read_health_scripts(site), site.get(keys::kHealthScriptsRunFirst)};
}

}  // namespace heddle
