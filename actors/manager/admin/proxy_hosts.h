#pragma once

#include "actors/manager/host_resolver.h"
#include "policies/config/configuration.h"

namespace heddle {

// Gives the names in hadoop.proxyuser.NAME.hosts their addresses. Calls come from one thread at a
// time, which is no actor's.
class ProxyHosts {
 public:
  explicit ProxyHosts(std::shared_ptr<HostResolver> resolver) : resolver_(std::move(resolver)) {}

  // Without `anew`, only names that are new to it are looked up. It waits a few seconds at most. A
  // name with no answer by then keeps the addresses that it had, and gets a warning.
  void add_addresses(Configuration& configuration, bool anew);

 private:
  struct Name {
    HostAddresses addresses;
    std::shared_ptr<const HostLookup> lookup;
  };

  void look_up(const AccessRules& access, bool anew);

  std::shared_ptr<HostResolver> resolver_;
  std::map<std::string, Name> names_;
};

}  // namespace heddle
