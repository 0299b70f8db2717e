#include "actors/runtime/link/manager_address.h"

#include <fmt/core.h>

#include "policies/config/ha_settings.h"
#include "policies/input_error.h"

namespace heddle {
namespace {

std::optional<std::string> configured_host(const Properties& site, std::string_view key) {
  const auto text = site.text(key);
  if (!text) return std::nullopt;
  for (const std::string& spelling : {*text, "[" + *text + "]"}) {
    const auto endpoint = parse_endpoint(spelling, 0);
    if (endpoint && endpoint->port == 0) return endpoint->host;
  }
  throw InputError(fmt::format("{} is '{}'; give a host name or an IP address alone", key, *text));
}

}  // namespace

Endpoint ManagerAddress::to_reach(const Properties& site) const {
  const auto text = site.text(key);
  if (!text) {
    return {configured_host(site, "yarn.resourcemanager.hostname").value_or("127.0.0.1"),
            default_port};
  }
  const auto endpoint = parse_endpoint(*text, default_port);
  if (!endpoint) {
    throw InputError(
        fmt::format("{} is '{}'; give HOST:PORT, such as 127.0.0.1:{}", key, *text, default_port));
  }
  return *endpoint;
}

std::vector<Endpoint> ManagerAddress::to_reach_each(const Properties& site) const {
  std::vector<Endpoint> endpoints;
  for (const std::string& id : manager_ids(site))
    endpoints.push_back(to_reach(as_manager(site, id)));
  if (endpoints.empty()) endpoints.push_back(to_reach(site));
  return endpoints;
}

Endpoint ManagerAddress::to_bind(const Properties& site) const {
  Endpoint endpoint = to_reach(site);
  if (auto host = configured_host(site, "yarn.resourcemanager.bind-host")) endpoint.host = *host;
  return endpoint;
}

}  // namespace heddle
