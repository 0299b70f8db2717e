#pragma once

#include <vector>

#include "actors/net/sockets/endpoint.h"

namespace heddle {

class Properties;

// One of the addresses where the manager listens, and the key that configures it.
struct ManagerAddress {
  std::string_view key;
  uint16_t default_port;

  // Where others reach it. Throws InputError for a malformed value.
  Endpoint to_reach(const Properties& site) const;
  // One for each of yarn.resourcemanager.ha.rm-ids, or the only one without HA.
  std::vector<Endpoint> to_reach_each(const Properties& site) const;
  // As to_reach(), on yarn.resourcemanager.bind-host if that is set.
  Endpoint to_bind(const Properties& site) const;
};

// The one of yarn.resourcemanager.ha.rm-ids whose host is this machine. Throws InputError.
std::string id_of_local_manager(const Properties& site);

inline constexpr ManagerAddress kClientAddress{"heddle.manager.client-address", 8035};
inline constexpr ManagerAddress kAgentAddress{"heddle.manager.agent-address", 8036};
inline constexpr ManagerAddress kWebAddress{"yarn.resourcemanager.webapp.address", 8088};

}  // namespace heddle
