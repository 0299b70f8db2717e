#include "policies/config/ha_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "policies/config/settings.h"
#include "policies/input_error.h"
#include "policies/setting_text.h"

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
constexpr std::string_view kZkAclKey = "hadoop.zk.acl";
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

void check_zookeeper(Settings& settings) {
  const auto zookeeper = ZooKeeperSettings::from(settings.properties());
  if (!zookeeper.acl.starts_with('@') &&
      std::ranges::count(parse_znode_acls(zookeeper.acl), "world", &ZnodeAcl::scheme) > 0) {
    settings.findings().warn(
        settings.properties().find(kZkAclKey)->place,
        fmt::format("{} gives rights to whoever reaches ZooKeeper, where the cluster's keys and "
                    "jobs are; remove it, and set {}",
                    kZkAclKey, kZkCredentialsKey));
  }
  if (zookeeper.acl.empty() && zookeeper.credentials.empty()) {
    settings.warn(kHaEnabledKey,
                  fmt::format(", but {} is unset, so whoever reaches ZooKeeper can read the "
                              "cluster's keys and change its jobs; set it to digest:NAME:PASSWORD",
                              kZkCredentialsKey));
  }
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
      .acl = site.text(kZkAclKey).value_or(""),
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

std::vector<ZnodeAcl> parse_znode_acls(std::string_view text) {
  constexpr std::string_view kLetters = "rwcda";  // In the order of their bits.
  std::vector<ZnodeAcl> acls;
  for (const std::string& item : split_list(text)) {
    const size_t first = item.find(':');
    const size_t last = item.rfind(':');
    if (first == last || item.find_first_not_of(kLetters, last + 1) != std::string::npos) {
      // It is not quoted, as it holds the hash of a password.
      throw InputError(
          fmt::format("entry {} of {} is not SCHEME:ID:PERMISSIONS, such as ip:10.0.0.0/8:rwcda",
                      acls.size() + 1, kZkAclKey));
    }
    ZnodeAcl acl{item.substr(0, first), item.substr(first + 1, last - first - 1)};
    for (const char letter : item.substr(last + 1)) acl.permissions |= 1 << kLetters.find(letter);
    acls.push_back(std::move(acl));
  }
  return acls;
}

void check_ha(Settings& settings) {
  if (!settings.flag(kHaEnabledKey).value_or(false)) return;
  for (const auto key :
       {kManagerIdsKey, kClusterNameKey, kYarnElectionKey, kYarnStoreKey, kZnodeRootKey,
        kZkServersKey, kZkTimeoutKey, kZkAclKey, kZkCredentialsKey}) {
    settings.text(key);
  }
  try {
    check_managers(settings, manager_ids(settings.properties()));
    check_zookeeper(settings);
  } catch (const InputError& error) {
    settings.findings().error(error.what());
  }
}

}  // namespace heddle
