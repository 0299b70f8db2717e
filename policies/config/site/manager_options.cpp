#include "policies/config/site/manager_options.h"

#include <fmt/core.h>

#include "policies/config/site/ha_settings.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

constexpr Duration kMillisecond = std::chrono::milliseconds(1);

// How long a NodeManager can take to find a manager that has just started. With HA it tries each
// manager in turn, and sleeps up to 1.5 times its configured maximum between tries.
Duration stock_nodes_return(const Properties& site) {
  constexpr Duration kConnectTimeout = std::chrono::seconds(20);
  constexpr Duration kMargin = std::chrono::seconds(10);
  const auto sleep = [&](std::string_view key, Duration fallback) {
    return std::max(site.duration(key, kMillisecond).value_or(fallback), Duration::zero());
  };
  const Duration interval =
      sleep("yarn.resourcemanager.connect.retry-interval.ms", std::chrono::seconds(30));
  const auto managers = std::ssize(manager_ids(site));
  if (managers == 0) return interval + kConnectTimeout + kMargin;
  return (sleep("yarn.client.failover-sleep-max-ms", interval) * 3 / 2 + kConnectTimeout) *
         managers;
}

}  // namespace

ManagerOptions ManagerOptions::from(const Properties& site) {
  const auto span = [&](std::string_view key, Duration fallback, Duration unit = kMillisecond) {
    const Duration value = site.duration(key, unit).value_or(fallback);
    if (value <= Duration::zero()) throw InputError(fmt::format("{} must be above 0", key));
    return value;
  };
  ManagerOptions options;
  options.heartbeat =
      span("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", options.heartbeat);
  options.node_expiry = span("yarn.nm.liveness-monitor.expiry-interval-ms", options.node_expiry);
  const Duration least_wait =
      site.duration("yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms",
                    kMillisecond)
          .value_or(Duration::zero());
  options.recovery_wait =
      span("heddle.manager.recovery-wait-ms", std::max(options.recovery_wait, least_wait));
  options.stock_recovery_wait =
      span("heddle.manager.recovery-wait-ms", std::max(stock_nodes_return(site), least_wait));
  if (const auto most = site.integer("yarn.resourcemanager.max-completed-applications")) {
    options.most_completed_applications = static_cast<size_t>(std::max<int64_t>(*most, 0));
  }
  options.faults_enabled = site.flag("heddle.faults.enabled").value_or(false);

  const auto count = [&](std::string_view key, uint32_t fallback) {
    const int64_t value = site.integer(key).value_or(fallback);
    if (value < 1) throw InputError(fmt::format("{} must be above 0", key));
    return static_cast<uint32_t>(std::min<int64_t>(value, INT32_MAX));
  };
  options.default_attempts =
      count("yarn.resourcemanager.am.max-attempts", options.default_attempts);
  options.most_attempts =
      count("yarn.resourcemanager.am.global.max-attempts", options.default_attempts);
  options.most_diagnostics_characters = size_t{count("yarn.app.attempt.diagnostics.limit.kc", 64)}
                                        << 10;
  if (site.entries().contains("heddle.overallocation.application-types")) {
    options.opportunistic_types = site.list("heddle.overallocation.application-types");
  }
  const auto avoids = site.flag("yarn.resourcemanager.am-scheduling.node-blacklisting-enabled");
  options.masters_avoid_failed_nodes = avoids.value_or(true);
  if (avoids) {
    options.most_nodes_avoided_by_masters =
        site.decimal("yarn.resourcemanager.am-scheduling.node-blacklisting-disable-threshold")
            .value_or(Fraction::percent(20));
  }
  options.master_expiry =
      span("yarn.am.liveness-monitor.expiry-interval-ms", options.master_expiry);
  options.launch_expiry = span("yarn.resourcemanager.rm.container-allocation.expiry-interval-ms",
                               options.launch_expiry);
  for (const auto& [tokens, life] : {std::pair("am-rm", &options.master_key_life),
                                     {"container", &options.container_key_life},
                                     {"nm", &options.node_key_life}}) {
    *life =
        span(fmt::format("yarn.resourcemanager.{}-tokens.master-key-rolling-interval-secs", tokens),
             *life, std::chrono::seconds(1));
  }
  return options;
}

}  // namespace heddle
