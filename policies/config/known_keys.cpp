#include "policies/config/known_keys.h"

#include <algorithm>

namespace heddle {
namespace {

using Use = KnownKey::Use;

constexpr std::string_view kForCapacity = "it is for the CapacityScheduler's queues";
constexpr std::string_view kForFair = "it is for the FairScheduler";
constexpr std::string_view kForPlainFair =
    "it is for a FairScheduler with no <queuePlacementPolicy>";
constexpr std::string_view kForLegacyMappings =
    "it is for the CapacityScheduler with mapping-rule-format legacy";
constexpr std::string_view kForJsonMappings =
    "it is for the CapacityScheduler with mapping-rule-format json, from one key";
constexpr std::string_view kForDeclaredType =
    "it is for a custom type that yarn.resource-types declares";
constexpr std::string_view kForHa = "it is for yarn.resourcemanager.ha.enabled";
constexpr std::string_view kForLeaves = "it is for leaves";
constexpr std::string_view kForLegacyParents =
    "it is for a parent with auto-create-child-queue.enabled";
constexpr std::string_view kForFlexibleParents =
    "it is for a parent with auto-queue-creation-v2.enabled";
constexpr std::string_view kNoHeartbeatScheduling =
    "containers are placed as soon as they are asked for, not on heartbeats";
constexpr std::string_view kNoReservations = "there is no reservation system";
constexpr std::string_view kOwnNodeChoice = "heddle.placement.node-choice chooses between nodes";
constexpr std::string_view kNoKerberos = "Heddle does not support Kerberos";
constexpr std::string_view kAlwaysRecovers =
    "the store is in ZooKeeper with HA, and otherwise in heddle.manager.state-dir";
constexpr std::string_view kRacksFromTable = "racks come only from net.topology.table.file.name";
constexpr std::string_view kNoVirtualMemory = "virtual memory is not limited";

// docs/configuration.md lists these too, and a test keeps it whole.
constexpr KnownKey kKnownKeys[] = {
    {"yarn.resourcemanager.scheduler.class"},
    {"yarn.resourcemanager.nodes.include-path"},
    {"yarn.resourcemanager.nodes.exclude-path"},
    {"yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs"},
    {"yarn.acl.enable"},
    {"yarn.admin.acl"},
    {"yarn.cluster.max-application-priority", Use::plan, kForCapacity},
    {"yarn.scheduler.minimum-allocation-mb"},
    {"yarn.scheduler.minimum-allocation-vcores"},
    {"yarn.scheduler.maximum-allocation-mb"},
    {"yarn.scheduler.maximum-allocation-vcores"},
    {"yarn.scheduler.increment-allocation-mb", Use::plan, kForFair},
    {"yarn.scheduler.increment-allocation-vcores", Use::plan, kForFair},
    {"yarn.resource-types"},
    {"yarn.resource-types.*.units", Use::plan, kForDeclaredType},
    {"yarn.resource-types.*.minimum-allocation", Use::plan, kForDeclaredType},
    {"yarn.resource-types.*.maximum-allocation", Use::plan, kForDeclaredType},
    {"yarn.resource-types.*.increment-allocation", Use::plan,
     "it is for the FairScheduler and a declared type"},
    {"hadoop.proxyuser.*.users"},
    {"hadoop.proxyuser.*.groups"},
    {"hadoop.proxyuser.*.hosts"},
    {"yarn.resourcemanager.proxyuser.*.users"},
    {"yarn.resourcemanager.proxyuser.*.groups"},
    {"yarn.resourcemanager.proxyuser.*.hosts"},
    {"hadoop.user.group.static.mapping.overrides"},
    {"net.topology.table.file.name"},
    {"heddle.placement.node-choice"},
    {"heddle.placement.host-delay-ms"},
    {"heddle.placement.rack-delay-ms"},
    {"heddle.node-labels.non-exclusive"},
    {"heddle.queue.*.opportunistic", Use::plan, "it needs the full path of a declared queue"},
    {"heddle.overallocation.most-per-node"},
    {"yarn.nodemanager.overallocation.general-utilization-threshold"},
    {"yarn.nodemanager.overallocation.memory-utilization-threshold"},
    {"yarn.nodemanager.overallocation.cpu-utilization-threshold"},

    {"yarn.resourcemanager.ha.enabled"},
    {"yarn.resourcemanager.ha.rm-ids", Use::plan, kForHa},
    {"yarn.resourcemanager.ha.id", Use::plan, kForHa},
    {"yarn.resourcemanager.ha.automatic-failover.zk-base-path", Use::plan, kForHa},
    {"yarn.resourcemanager.cluster-id", Use::plan, kForHa},
    {"heddle.ha.zk-root", Use::plan, kForHa},

    {"yarn.scheduler.capacity.resource-calculator", Use::plan, kForCapacity},
    {"yarn.scheduler.capacity.legacy-queue-mode.enabled", Use::plan, kForCapacity},
    {"yarn.scheduler.capacity.maximum-applications", Use::plan, kForCapacity},
    {"yarn.scheduler.capacity.global-queue-max-application", Use::plan, kForCapacity},
    {"yarn.scheduler.capacity.maximum-am-resource-percent", Use::plan, kForCapacity},
    {"yarn.scheduler.capacity.minimum-user-limit-percent", Use::plan, kForCapacity},
    {"yarn.scheduler.capacity.user-limit-factor", Use::plan, kForCapacity},
    {"yarn.scheduler.capacity.max-parallel-apps", Use::plan, kForCapacity},
    {"yarn.scheduler.capacity.user.max-parallel-apps", Use::plan, kForCapacity},
    {"yarn.scheduler.capacity.user.*.max-parallel-apps", Use::plan, kForCapacity},
    {"yarn.scheduler.capacity.node-locality-delay", Use::plan, kForCapacity},
    {"yarn.scheduler.capacity.rack-locality-additional-delay", Use::plan, kForCapacity},
    {"yarn.scheduler.capacity.mapping-rule-format", Use::plan, kForCapacity},
    {"yarn.scheduler.capacity.queue-mappings", Use::plan, kForLegacyMappings},
    {"yarn.scheduler.capacity.queue-mappings.app-name", Use::plan, kForLegacyMappings},
    {"yarn.scheduler.capacity.queue-mappings-override.enable", Use::plan, kForCapacity},
    {"yarn.scheduler.capacity.mapping-rule-json", Use::plan, kForJsonMappings},
    {"yarn.scheduler.capacity.mapping-rule-json-file", Use::plan, kForJsonMappings},
    {"yarn.scheduler.capacity.auto-queue-creation-v2.queue-expiration-time", Use::plan,
     kForFlexibleParents},
    {"yarn.scheduler.capacity.auto-queue-creation-v2.maximum-queue-depth", Use::plan,
     kForFlexibleParents},
    {"yarn.resourcemanager.monitor.capacity.queue-management.monitoring-interval", Use::plan,
     kForLegacyParents},
    {"yarn.resourcemanager.scheduler.monitor.enable", Use::plan,
     "the FairScheduler's switch is yarn.scheduler.fair.preemption"},
    {"yarn.resourcemanager.monitor.capacity.preemption.observe_only"},
    {"yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval", Use::plan,
     kForCapacity},
    {"yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill", Use::plan,
     kForCapacity},
    {"yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round", Use::plan,
     kForCapacity},
    {"yarn.resourcemanager.monitor.capacity.preemption.max_ignored_over_capacity", Use::plan,
     kForCapacity},
    {"yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor", Use::plan,
     kForCapacity},
    {"yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled", Use::plan,
     kForCapacity},
    {"yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.minimum-threshold",
     Use::plan, kForCapacity},
    {"yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.max-allowable-limit",
     Use::plan, kForCapacity},
    {"yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.preemption-order-"
     "policy",
     Use::plan, kForCapacity},

    {"yarn.scheduler.fair.allocation.file", Use::plan, kForFair},
    {"yarn.scheduler.fair.allow-undeclared-pools", Use::plan, kForPlainFair},
    {"yarn.scheduler.fair.user-as-default-queue", Use::plan, kForPlainFair},
    {"yarn.scheduler.fair.preemption", Use::plan, kForFair},
    {"yarn.scheduler.fair.preemption.cluster-utilization-threshold", Use::plan, kForFair},
    {"yarn.scheduler.fair.waitTimeBeforeKill", Use::plan, kForFair},
    {"yarn.scheduler.fair.update-interval-ms", Use::plan, kForFair},
    {"yarn.scheduler.fair.locality.threshold.node", Use::plan, kForFair},
    {"yarn.scheduler.fair.locality.threshold.rack", Use::plan, kForFair},
    {"yarn.scheduler.fair.locality-delay-node-ms", Use::plan, kForFair},
    {"yarn.scheduler.fair.locality-delay-rack-ms", Use::plan, kForFair},

    {"heddle.manager.client-address", Use::address},
    {"heddle.manager.agent-address", Use::address},
    {"heddle.manager.state-dir", Use::text},
    {"heddle.manager.threads", Use::thread_count},
    {"heddle.manager.io-threads", Use::thread_count},
    {"heddle.manager.recovery-wait-ms", Use::positive_time},
    {"heddle.migration.stop-foreign-containers-on", Use::text},
    {"yarn.resourcemanager.nodemanager.minimum.version", Use::text},
    {"heddle.trusted-networks", Use::address_blocks},
    {"heddle.tls.dir", Use::text},
    {"heddle.faults.enabled", Use::flag},
    {"heddle.log.level", Use::log_level},
    {"heddle.log.format", Use::log_format},
    {"heddle.agent.cgroup", Use::text},
    {"heddle.agent.use-own-account", Use::flag},
    {"heddle.agent.log.max-bytes", Use::positive_count},
    {"heddle.agent.hadoop-command", Use::text},
    {"heddle.agent.localizer.max-resource-mb", Use::positive_count},
    {"heddle.agent.localizer.max-resource-entries", Use::positive_count},
    {"heddle.agent.usage.youth-ms", Use::time},
    {"heddle.agent.usage.peak-window-ms", Use::time},
    {"hadoop.security.groups.cache.secs", Use::time},
    {"hadoop.security.groups.negative-cache.secs", Use::integer},
    {"yarn.resourcemanager.connect.max-wait.ms", Use::integer},
    {"yarn.resourcemanager.hostname", Use::text},
    {"yarn.resourcemanager.bind-host", Use::text},
    {"yarn.resourcemanager.webapp.address", Use::address},
    {"yarn.resourcemanager.proxy.connection.timeout", Use::positive_time},
    {"yarn.webapp.enable-rest-app-submissions", Use::flag},
    {"hadoop.http.staticuser.user", Use::text},
    {"heddle.web.host-names", Use::text},
    {"heddle.web.proxy-networks", Use::address_blocks},
    {"yarn.resourcemanager.address", Use::address},
    {"yarn.resourcemanager.scheduler.address", Use::address},
    {"yarn.resourcemanager.resource-tracker.address", Use::address},
    {"yarn.resourcemanager.admin.address", Use::address},
    {"yarn.web-proxy.address", Use::address},
    {"yarn.resourcemanager.application.max-tags", Use::count},
    {"yarn.resourcemanager.application.max-tag.length", Use::count},
    {"yarn.resourcemanager.max-completed-applications", Use::count},
    {"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", Use::positive_time},
    {"yarn.nm.liveness-monitor.expiry-interval-ms", Use::positive_time},
    {"yarn.resourcemanager.am.max-attempts", Use::positive_count},
    {"yarn.resourcemanager.am.global.max-attempts", Use::positive_count},
    {"yarn.am.liveness-monitor.expiry-interval-ms", Use::positive_time},
    {"yarn.resourcemanager.rm.container-allocation.expiry-interval-ms", Use::positive_time},
    {"yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs", Use::positive_time},
    {"yarn.resourcemanager.container-tokens.master-key-rolling-interval-secs", Use::positive_time},
    {"yarn.resourcemanager.nm-tokens.master-key-rolling-interval-secs", Use::positive_time},
    {"yarn.resourcemanager.am-scheduling.node-blacklisting-enabled", Use::flag},
    {"yarn.resourcemanager.am-scheduling.node-blacklisting-disable-threshold", Use::fraction},
    {"yarn.node-labels.am.default-node-label-expression", Use::text},
    {"yarn.app.attempt.diagnostics.limit.kc", Use::positive_count},
    {"yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms", Use::time},
    {"yarn.resourcemanager.connect.retry-interval.ms", Use::time},
    {"yarn.client.failover-sleep-max-ms", Use::time},
    {"heddle.overallocation.application-types", Use::text},
    {"heddle.stock-nodes.application-types", Use::text},
    {"yarn.nodemanager.hostname", Use::text},
    {"yarn.nodemanager.address", Use::address},
    {"yarn.nodemanager.bind-host", Use::text},
    {"yarn.nodemanager.webapp.address", Use::address},
    {"yarn.nodemanager.container-executor.class", Use::text},
    {"yarn.nodemanager.linux-container-executor.nonsecure-mode.limit-users", Use::flag},
    {"yarn.nodemanager.linux-container-executor.nonsecure-mode.local-user", Use::text},
    {"yarn.nodemanager.disk-health-checker.enable", Use::flag},
    {"yarn.nodemanager.disk-health-checker.interval-ms", Use::time},
    {"yarn.nodemanager.disk-health-checker.min-healthy-disks", Use::fraction},
    {"yarn.nodemanager.disk-health-checker.disk-utilization-threshold.enabled", Use::flag},
    {"yarn.nodemanager.disk-health-checker.disk-free-space-threshold.enabled", Use::flag},
    {"yarn.nodemanager.disk-health-checker.*-per-disk-percentage", Use::text},
    {"yarn.nodemanager.disk-health-checker.min-free-space-per-disk-*mb", Use::count},
    {"yarn.nodemanager.health-checker.scripts", Use::text},
    {"yarn.nodemanager.health-checker.run-before-startup", Use::flag},
    {"yarn.nodemanager.health-checker.*.path", Use::text},
    {"yarn.nodemanager.health-checker.*.opts", Use::text},
    {"yarn.nodemanager.health-checker.*interval-ms", Use::time},
    {"yarn.nodemanager.health-checker.*timeout-ms", Use::time},
    {"yarn.nodemanager.env-whitelist", Use::text},
    {"yarn.nodemanager.admin-env", Use::text},
    {"yarn.nodemanager.admin-env.*", Use::text},
    {"yarn.nodemanager.force.path", Use::text},
    {"yarn.nodemanager.runtime.linux.type", Use::text},
    {"yarn.nodemanager.container-log-monitor.enable", Use::flag},
    {"yarn.nodemanager.container-log-monitor.interval-ms", Use::time},
    {"yarn.nodemanager.container-log-monitor.dir-size-limit-bytes", Use::count},
    {"yarn.nodemanager.container-log-monitor.total-size-limit-bytes", Use::count},
    {"yarn.nodemanager.container.stderr.pattern", Use::text},
    {"yarn.nodemanager.container.stderr.tail.bytes", Use::count},
    {"yarn.nodemanager.container-diagnostics-maximum-size", Use::count},
    {"yarn.nodemanager.container-monitor.enabled", Use::flag},
    {"yarn.nodemanager.user-home-dir", Use::text},
    {"yarn.nodemanager.localizer.cache.target-size-mb", Use::count},
    {"yarn.nodemanager.localizer.fetch.thread-count", Use::positive_count},
    {"yarn.nodemanager.local-dirs", Use::text},
    {"yarn.nodemanager.log-dirs", Use::text},
    {"yarn.nodemanager.recovery.dir", Use::text},
    {"yarn.nodemanager.log.retain-seconds", Use::time},
    {"yarn.nodemanager.resource.memory-mb", Use::integer},
    {"yarn.nodemanager.resource.cpu-vcores", Use::integer},
    {"yarn.nodemanager.resource-type.*", Use::amount},
    {"yarn.nodemanager.pmem-check-enabled", Use::flag},
    {"yarn.nodemanager.linux-container-executor.cgroups.strict-resource-usage", Use::flag},
    {"yarn.nodemanager.overallocation.preemption-threshold.memory", Use::fraction},
    {"yarn.nodemanager.overallocation.preemption-threshold.cpu", Use::fraction},
    {"yarn.nodemanager.overallocation.preemption-threshold-count.cpu", Use::count},
    {"yarn.nodemanager.container-monitor.interval-ms", Use::time},
    {"yarn.nodemanager.sleep-delay-before-sigkill.ms", Use::time},
    {"yarn.nodemanager.node-labels.provider.configured-node-partition", Use::text},

    {"hadoop.security.authentication", Use::refused, kNoKerberos, "simple"},
    {"hadoop.http.authentication.type", Use::refused, "the web address has no authentication",
     "simple"},
    {"hadoop.http.authentication.simple.anonymous.allowed", Use::refused,
     "the web address has no authentication", "true"},
    {"hadoop.security.authorization", Use::refused,
     "hadoop-policy.xml is not enforced; heddle.trusted-networks limits who connects", "false"},
    {"hadoop.rpc.protection", Use::refused, "connections are neither signed nor encrypted",
     "authentication"},
    {"yarn.http.policy", Use::refused, "the web address serves only HTTP", "HTTP_ONLY"},
    {"yarn.authorization-provider", Use::refused, "only the ACLs in the queue file are enforced",
     "ConfiguredYarnAuthorizer"},
    {"hadoop.security.impersonation.provider.class", Use::refused,
     "only the hadoop.proxyuser keys are enforced", "DefaultImpersonationProvider"},

    {"yarn.scheduler.capacity.schedule-asynchronously.*", Use::no_effect, kNoHeartbeatScheduling},
    {"yarn.scheduler.capacity.per-node-heartbeat.*", Use::no_effect, kNoHeartbeatScheduling},
    {"yarn.scheduler.capacity.multi-node-*", Use::no_effect, kOwnNodeChoice},
    {"yarn.scheduler.capacity.workflow-priority-mappings*", Use::no_effect,
     "applications have no workflow tags", "false"},
    {"yarn.scheduler.capacity.application.fail-fast", Use::no_effect, "a removed queue drains",
     "false"},
    {"yarn.scheduler.configuration.*", Use::no_effect,
     "queues are read only from files, not from YARN's store of edits", "file"},
    {"yarn.scheduler.queue-placement-rules", Use::no_effect, "the queue mappings always apply"},
    {"yarn.scheduler.fair.assignmultiple", Use::no_effect, kNoHeartbeatScheduling},
    {"yarn.scheduler.fair.dynamic.max.assign", Use::no_effect, kNoHeartbeatScheduling},
    {"yarn.scheduler.fair.max.assign", Use::no_effect, kNoHeartbeatScheduling},
    {"yarn.scheduler.fair.continuous-scheduling-*", Use::no_effect, kNoHeartbeatScheduling},
    {"yarn.scheduler.fair.sizebasedweight", Use::no_effect, "applications weigh the same", "false"},
    {"yarn.scheduler.fair.waitTimeBeforeNextStarvationCheck", Use::no_effect,
     "freed room is held for the ask that needed it"},
    {"yarn.resourcemanager.scheduler.monitor.policies", Use::no_effect,
     "there is one preemption policy", "ProportionalCapacityPreemptionPolicy"},
    {"yarn.resourcemanager.reservation-system.*", Use::no_effect, kNoReservations, "false"},
    {"yarn.resourcemanager.ha.automatic-failover.*", Use::no_effect,
     "with HA the leader is always elected through ZooKeeper", "true"},
    {"yarn.resourcemanager.zk-state-store.*", Use::no_effect, "YARN's znodes are not used"},
    {"yarn.resourcemanager.store.class", Use::no_effect, kAlwaysRecovers},
    {"yarn.resource-types.*.tags", Use::no_effect, "resource types have no tags"},
    {"yarn.node-labels.*", Use::no_effect,
     "labels are always on, and are set on a node or by an administrator; YARN's store of them is "
     "not read",
     "true"},
    {"yarn.nodemanager.vmem-check-enabled", Use::no_effect, kNoVirtualMemory, "false"},
    {"yarn.nodemanager.vmem-pmem-ratio", Use::no_effect, kNoVirtualMemory},
    {"hadoop.security.group.mapping*", Use::no_effect,
     "users' groups come from the operating system"},
    {"net.topology.script.file.name", Use::no_effect, kRacksFromTable},
    {"net.topology.node.switch.mapping.impl", Use::no_effect, kRacksFromTable, "TableMapping"},
    {"mapred.capacity-scheduler.*", Use::no_effect,
     "it is for MapReduce 1; YARN's keys begin with yarn.scheduler.capacity"},
};

constexpr KnownKey kKnownQueueKeys[] = {
    {"queues"},
    {"capacity"},
    {"maximum-capacity"},
    {"state"},
    {"priority"},
    {"ordering-policy"},
    {"acl_submit_applications"},
    {"acl_administer_queue"},
    {"accessible-node-labels"},
    {"accessible-node-labels.*.capacity"},
    {"accessible-node-labels.*.maximum-capacity"},
    {"accessible-node-labels.*.maximum-am-resource-percent", Use::plan, kForLeaves},
    {"default-node-label-expression"},
    {"maximum-allocation"},
    {"maximum-allocation-mb", Use::plan, "maximum-allocation wins over it"},
    {"maximum-allocation-vcores", Use::plan, "maximum-allocation wins over it"},
    {"maximum-application-lifetime"},
    {"default-application-lifetime"},
    {"max-parallel-apps"},
    {"disable_preemption"},
    {"intra-queue-preemption.disable_preemption"},
    {"user-settings.*.weight"},
    {"maximum-applications", Use::plan, kForLeaves},
    {"maximum-am-resource-percent", Use::plan, kForLeaves},
    {"minimum-user-limit-percent", Use::plan, kForLeaves},
    {"user-limit-factor", Use::plan, kForLeaves},
    {"default-application-priority", Use::plan, kForLeaves},
    {"acl_application_max_priority", Use::plan, kForLeaves},
    {"allow-zero-capacity-sum", Use::plan, "it is for a parent of percentages, in legacy mode"},
    {"auto-create-child-queue.enabled"},
    {"auto-create-child-queue.max-queues", Use::plan, kForLegacyParents},
    {"auto-create-child-queue.fail-on-exceeding-parent-capacity", Use::plan, kForLegacyParents},
    {"leaf-queue-template.*", Use::plan, kForLegacyParents},
    {"auto-queue-creation-v2.enabled"},
    {"auto-queue-creation-v2.max-queues", Use::plan, kForFlexibleParents},
    {"auto-queue-creation-v2.maximum-queue-depth", Use::plan, kForFlexibleParents},
    {"auto-queue-creation-v2.queue-auto-removal.enable", Use::plan,
     "it is for an automatic queue, or its template"},
    {"auto-queue-creation-v2.template.*", Use::plan, "no automatic queue takes it"},
    {"auto-queue-creation-v2.leaf-template.*", Use::plan, "no automatic leaf takes it"},
    {"auto-queue-creation-v2.parent-template.*", Use::plan, "no automatic parent takes it"},
    {"auto-create-child-queue.management-policy", Use::no_effect,
     "leaves are guaranteed their capacity in order of creation"},
    {"ordering-policy.fair.enable-size-based-weight", Use::no_effect, "applications weigh the same",
     "false"},
    {"multi-node-sorting.policy", Use::no_effect, kOwnNodeChoice},
    {"acl_submit_jobs", Use::no_effect, "the key is acl_submit_applications"},
    {"acl_administer_jobs", Use::no_effect, "the key is acl_administer_queue"},
    {"reservable", Use::no_effect, kNoReservations, "false"},
    {"*reservation*", Use::no_effect, kNoReservations},
};

bool matches_pattern(std::string_view pattern, std::string_view key) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == key;
  if (!key.starts_with(pattern.substr(0, star))) return false;
  for (size_t rest = star; rest <= key.size(); ++rest) {
    if (matches_pattern(pattern.substr(star + 1), key.substr(rest))) return true;
  }
  return false;
}

}  // namespace

std::span<const KnownKey> known_keys() { return kKnownKeys; }
std::span<const KnownKey> known_queue_keys() { return kKnownQueueKeys; }

const KnownKey* find_known_key(std::span<const KnownKey> table, std::string_view key) {
  for (const KnownKey& known : table) {
    if (matches_pattern(known.pattern, key)) return &known;
  }
  return nullptr;
}

bool starts_queue_key(std::string_view part) {
  return std::ranges::any_of(kKnownQueueKeys, [part](const KnownKey& known) {
    return known.pattern.starts_with(part) && known.pattern.substr(part.size()).starts_with('.');
  });
}

}  // namespace heddle
