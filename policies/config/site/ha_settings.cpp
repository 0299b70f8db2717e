#include "policies/config/site/ha_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <sstream>

#include "policies/config/files/settings.h"
#include "policies/model/input_error.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr std::string_view kHaEnabledKey = "yarn.resourcemanager.ha.enabled";
constexpr std::string_view kManagerIdsKey = "yarn.resourcemanager.ha.rm-ids";
constexpr std::string_view kManagerHostKey = "yarn.resourcemanager.hostname";
constexpr std::string_view kManagerRpcKey = "yarn.resourcemanager.address";
constexpr std::string_view kClusterNameKey = "yarn.resourcemanager.cluster-id";
constexpr std::string_view kYarnElectionKey =
    "yarn.resourcemanager.ha.automatic-failover.zk-base-path";
constexpr std::string_view kYarnStoreKey = "yarn.resourcemanager.zk-state-store.parent-path";
constexpr std::string_view kZnodeRootKey = "heddle.ha.zk-root";
constexpr std::string_view kZkServersKey = "hadoop.zk.address";
constexpr std::string_view kZkTimeoutKey = "hadoop.zk.timeout-ms";
constexpr std::string_view kZkCredentialsKey = "hadoop.zk.auth";

// With HA these count only with a manager's id, as one value cannot serve two machines.
constexpr std::array<std::string_view, 8> kPlaceKeys{
    kManagerHostKey,
    kManagerRpcKey,
    "yarn.resourcemanager.scheduler.address",
    "yarn.resourcemanager.resource-tracker.address",
    "yarn.resourcemanager.admin.address",
    "yarn.resourcemanager.webapp.address",
    "heddle.manager.client-address",
    "heddle.manager.agent-address"};
constexpr std::array<std::string_view, 3> kSharableKeys{
    "yarn.resourcemanager.bind-host", "heddle.manager.state-dir", "heddle.tls.dir"};

std::string key_of_manager(std::string_view key, std::string_view id) {
  return fmt::format("{}.{}", key, id);
}

std::string znode_path(const Properties& site, std::string_view key, const char* fallback) {
  std::string path = site.text(key).value_or(fallback);
  while (path.ends_with('/')) path.pop_back();
  if (!path.starts_with('/') || path.find("//") != std::string::npos) {
    throw InputError(site.complaint(key, fmt::format(", and must be a path such as {}", fallback)));
  }
  return path;
}

bool znodes_overlap(const std::string& one, const std::string& other) {
  return (one + "/").starts_with(other + "/") || (other + "/").starts_with(one + "/");
}

void check_managers(Settings& settings, const std::vector<std::string>& ids) {
  for (const std::string& id : ids) {
    if (!settings.has(key_of_manager(kManagerHostKey, id)) &&
        !settings.has(key_of_manager(kManagerRpcKey, id))) {
      settings.error(kManagerIdsKey,
                     fmt::format(", but {} is unset", key_of_manager(kManagerHostKey, id)));
    }
    for (const auto key : kPlaceKeys) settings.text(key_of_manager(key, id));
    for (const auto key : kSharableKeys) settings.text(key_of_manager(key, id));
  }
  for (const auto key : kPlaceKeys) {
    if (settings.has(key) && !settings.has(key_of_manager(key, ids.front()))) {
      settings.warn(key, fmt::format(", which has no effect with HA; set {} for each manager",
                                     key_of_manager(key, "ID")));
    }
  }
  if (const auto own = settings.text(kManagerIdKey); own && std::ranges::count(ids, *own) == 0) {
    settings.error(kManagerIdKey, fmt::format(", which {} does not list", kManagerIdsKey));
  }
}

class UnreadableSecret : public InputError {
 public:
  using InputError::InputError;
};

// Hadoop's "@FILE" keeps a secret out of a configuration that every client has.
std::string inline_or_from_file(const std::string& credentials) {
  if (!credentials.starts_with('@')) {
    if (credentials.find('}', credentials.find("${")) == std::string::npos) return credentials;
    // Whoever reads the file would know the password.
    throw UnreadableSecret(fmt::format(
        "{} refers to a variable that is not set; set it for each manager, or use @FILE",
        kZkCredentialsKey));
  }
  const std::string path(trimmed(std::string_view(credentials).substr(1)));
  const std::ifstream file(path);
  if (!file) {
    throw UnreadableSecret(fmt::format("cannot read {}, which {} names: {}; each manager needs it",
                                       path, kZkCredentialsKey, strerror(errno)));
  }
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

}  // namespace

std::vector<std::string> manager_ids(const Properties& site) {
  if (!site.flag(kHaEnabledKey).value_or(false)) return {};
  std::vector<std::string> ids = site.list(kManagerIdsKey);
  if (ids.empty()) {
    throw InputError(site.complaint(kManagerIdsKey, ", and HA needs it; give a list like rm1,rm2"));
  }
  return ids;
}

Properties as_manager(Properties site, std::string_view id) {
  const auto adopt = [&](std::string_view key) {
    const Property* own = site.find(key_of_manager(key, id));
    if (own != nullptr) site.entries()[std::string(key)] = *own;
  };
  for (const auto key : kPlaceKeys) {
    site.entries().erase(std::string(key));
    adopt(key);
  }
  for (const auto key : kSharableKeys) adopt(key);
  // A file written for YARN may name the host in each of YARN's addresses, and so not in Heddle's.
  if (const auto address = site.text(kManagerRpcKey); address && !site.text(kManagerHostKey)) {
    site.set(kManagerHostKey, address->substr(0, address->rfind(':')));
  }
  site.set(kManagerIdKey, id);
  return site;
}

ZooKeeperSettings ZooKeeperSettings::from(const Properties& site) {
  const auto required = [&](std::string_view key) {
    if (auto value = site.text(key)) return *value;
    throw InputError(site.complaint(key, ", and HA needs it"));
  };
  const std::string cluster = required(kClusterNameKey);
  required(kZkServersKey);
  ZooKeeperSettings settings{
      .servers = fmt::format("{}", fmt::join(site.list(kZkServersKey), ",")),
      .session_timeout = site.duration(kZkTimeoutKey, std::chrono::milliseconds(1))
                             .value_or(std::chrono::seconds(10)),
      .root = znode_path(site, kZnodeRootKey, "/heddle") + "/" + cluster,
      .yarn_election = znode_path(site, kYarnElectionKey, "/yarn-leader-election") + "/" + cluster,
      .credentials = site.text(kZkCredentialsKey).value_or("")};
  if (settings.session_timeout <= Duration::zero() ||
      settings.session_timeout > std::chrono::hours(1)) {
    throw InputError(site.complaint(kZkTimeoutKey, ", and must be above 0 and at most an hour"));
  }
  for (const std::string& yarns : {znode_path(site, kYarnElectionKey, "/yarn-leader-election"),
                                   znode_path(site, kYarnStoreKey, "/rmstore")}) {
    if (!znodes_overlap(settings.root, yarns)) continue;
    throw InputError(site.complaint(
        kZnodeRootKey, fmt::format(", which overlaps YARN's {}; give another path", yarns)));
  }
  return settings;
}

std::vector<std::string> digest_secrets(const std::string& credentials) {
  constexpr std::string_view kScheme = "digest:";
  std::vector<std::string> secrets;
  for (const std::string& item : split_list(inline_or_from_file(credentials))) {
    const size_t colon = item.find(':', kScheme.size());
    if (!item.starts_with(kScheme) || colon == std::string::npos || colon + 1 == item.size()) {
      // It is not quoted, as it may hold a password.
      throw InputError(fmt::format("entry {} of {} is not digest:NAME:PASSWORD", secrets.size() + 1,
                                   kZkCredentialsKey));
    }
    secrets.push_back(item.substr(kScheme.size()));
  }
  if (!secrets.empty()) return secrets;
  throw InputError(fmt::format(
      "{} {}, and HA needs a secret to close the cluster's keys and jobs in ZooKeeper to others; "
      "set it in the managers' yarn-site.xml to @FILE, where FILE holds digest:NAME:PASSWORD",
      kZkCredentialsKey, credentials.empty() ? "is unset" : "holds nothing"));
}

void check_ha_secret(const Properties& site, std::vector<std::string>& errors,
                     std::vector<std::string>& warnings) {
  const Property* const given = site.find(kZkCredentialsKey);
  const auto placed = [&](const InputError& error) {
    return (given != nullptr ? given : site.find(kHaEnabledKey))->place.prefixed(error.what());
  };
  Findings ignored;
  if (!Settings(site, ignored).flag(kHaEnabledKey).value_or(false)) return;
  try {
    digest_secrets(site.text(kZkCredentialsKey).value_or(""));
  } catch (const UnreadableSecret& error) {
    warnings.push_back(placed(error));  // The folder may be checked away from its managers.
  } catch (const InputError& error) {
    errors.push_back(placed(error));
  }
}

void check_ha(Settings& settings) {
  if (!settings.flag(kHaEnabledKey).value_or(false)) return;
  for (const auto key : {kManagerIdsKey, kClusterNameKey, kYarnElectionKey, kYarnStoreKey,
                         kZnodeRootKey, kZkServersKey, kZkTimeoutKey, kZkCredentialsKey}) {
    settings.text(key);
  }
  try {
    check_managers(settings, manager_ids(settings.properties()));
    ZooKeeperSettings::from(settings.properties());
  } catch (const InputError& error) {
    settings.findings().error(error.what());
  }
}

}  // namespace heddle
