#include "actors/manager/admin/proxy_hosts.h"

#include <fmt/core.h>

#include "policies/config/keys/access_keys.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

// Shorter than a client's timeout for a reload.
constexpr auto kLongestWaitForProxyHosts = std::chrono::seconds(3);

}  // namespace

void ProxyHosts::look_up(const AccessRules& access, bool anew) {
  auto earlier = std::exchange(names_, {});
  std::vector<std::shared_ptr<const HostLookup>> begun;
  for (const auto& [user, rule] : access.proxies) {
    for (const std::string& host : rule.hosts) {
      if (host == "*" || is_address_block(host) || names_.contains(host)) continue;
      Name& name = names_[host] = earlier[host];
      if (name.lookup && name.lookup->done) name.addresses = name.lookup->addresses;
      if (name.lookup && !(anew && name.lookup->done)) continue;
      name.lookup = begun.emplace_back(resolver_->look_up(host, name.addresses));
    }
  }
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitForProxyHosts;
  for (const auto& lookup : begun) {
    while (!lookup->done && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
}

void ProxyHosts::add_addresses(Configuration& configuration, bool anew) {
  if (!configuration.plan) return;
  look_up(configuration.plan->access, anew);
  if (names_.empty()) return;
  auto plan = std::make_shared<QueuePlan>(*configuration.plan);
  for (auto& [user, rule] : plan->access.proxies) {
    for (const std::string& host : std::vector(rule.hosts)) {
      const auto found = names_.find(host);
      if (found == names_.end()) continue;
      auto& [addresses, lookup] = found->second;
      const bool done = lookup->done;
      if (done) addresses = lookup->addresses;
      rule.hosts.insert(rule.hosts.end(), addresses.begin(), addresses.end());
      if (done && lookup->name_failure.empty()) continue;
      auto key = keys::kManagerProxyHosts.with(user);
      if (!configuration.site.text(key)) key = keys::kProxyHosts.with(user);
      configuration.warnings.push_back(configuration.site.complaint(
          key,
          fmt::format(", but {} does not resolve ({}), so it {} until the next reload",
                      in_quotes(host), done ? lookup->name_failure : "no answer in time",
                      addresses.empty() ? "admits no one" : "keeps the addresses that it had")));
    }
  }
  configuration.plan = std::move(plan);
}

}  // namespace heddle
