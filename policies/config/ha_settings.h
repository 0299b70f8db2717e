#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policies/config/properties.h"

// YARN's keys for several managers, of which one leads.
namespace heddle {

class Settings;

inline constexpr std::string_view kManagerIdKey = "yarn.resourcemanager.ha.id";

// Empty without HA. Throws InputError.
std::vector<std::string> manager_ids(const Properties& site);

// The settings as that manager has them: KEY.ID stands in for KEY.
Properties as_manager(Properties site, std::string_view id);

struct ZnodeAcl {
  std::string scheme;
  std::string id;
  int permissions = 0;  // ZooKeeper's bits.
};

struct ZooKeeperSettings {
  std::string servers;
  Duration session_timeout{};
  std::string root;           // Of this cluster's znodes.
  std::string yarn_election;  // Where YARN's ResourceManagers of this cluster take their lock.
  // Either may be "@FILE", which only a manager reads. Empty if unset.
  std::string acl;
  std::string credentials;

  // Throws InputError.
  static ZooKeeperSettings from(const Properties& site);
};

// "SCHEME:ID:PERMISSIONS,...". Throws InputError.
std::vector<ZnodeAcl> parse_znode_acls(std::string_view text);

// Reports the faults in all these keys, and marks them as read.
void check_ha(Settings& settings);

}  // namespace heddle
