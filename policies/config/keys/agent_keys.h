#pragma once

#include "policies/config/keys/daemon_keys.h"
#include "policies/config/keys/key.h"

// A node's own keys. Those of its health checks are in health_keys.h.
namespace heddle::keys {

// So that converting MiB to bytes cannot overflow.
inline constexpr double kMostNodeAmount = int64_t{1} << 40;
inline constexpr Range kNodeSizeRange{.least = 1, .most = kMostNodeAmount, .or_minus_one = true};

inline constexpr Section kAgentSection{.name = "agent", .prefix = kNodeManagerPrefix};
inline constexpr TextKey kNodeHost{
    .name = "yarn.nodemanager.hostname",
    .default_text = "[the canonical host name](agent.md#the-nodes-name)",
    .form = Form::host,
    .meaning = "The host in the node's name, unless `address` gives one"};
inline constexpr TextKey kNodeAddress{.name = "yarn.nodemanager.address",
                                      .form = Form::address,
                                      .port = 8041,
                                      .meaning =
                                          "The node's name, and where it listens; with neither "
                                          "key, on every interface. HOST is the key above"};
inline constexpr TextKey kNodeWebAddress{
    .name = "yarn.nodemanager.webapp.address",
    .default_text = "port 8042, or else a free one, where `address` listens",
    .form = Form::address,
    .port = 8042,
    .meaning = "Serves [logs](agent.md#the-web-address) and [metrics](metrics.md#agents)"};
inline constexpr TextKey kNodeBindHost{
    .name = "yarn.nodemanager.bind-host",
    .form = Form::host,
    .meaning = "Listen here instead, for each address that is set"};
inline constexpr IntegerKey kNodeMemory{
    .name = "yarn.nodemanager.resource.memory-mb",
    .by_default = -1,
    .range = kNodeSizeRange,
    .meaning =
        "The node's memory; -1 is 80% of the machine's. Detection obeys the agent's cgroup limits"};
inline constexpr IntegerKey kNodeVcores{.name = "yarn.nodemanager.resource.cpu-vcores",
                                        .by_default = -1,
                                        .range = kNodeSizeRange,
                                        .meaning =
                                            "The node's vcores; -1 is every core. Detection obeys "
                                            "the agent's affinity mask and cgroup limits"};
inline constexpr TextKey kNodeResource{.name = "yarn.nodemanager.resource-type.*",
                                       .form = Form::amount,
                                       .meaning =
                                           "Other resources, by type. GPUs are `yarn.io/gpu`, "
                                           "unless they are [detected](agent.md#gpus)"};
inline constexpr TextKey kNodeLabel{
    .name = "yarn.nodemanager.node-labels.provider.configured-node-partition",
    .meaning = "The node's label"};
inline constexpr ListKey kRecoveryFolder{
    .name = "yarn.nodemanager.recovery.dir",
    .default_text = "`/var/lib/heddle` for root, else `~/.local/state/heddle`",
    .meaning = "Its records. One agent at a time can use the folder"};
inline constexpr ListKey kLocalFolders{
    .name = "yarn.nodemanager.local-dirs",
    .default_text = "`work` in `recovery.dir`",
    .form = Form::folders,
    .meaning = "Scratch folders. The agent keeps to its own `heddle-…` subfolder of each"};
inline constexpr ListKey kLogFolders{.name = "yarn.nodemanager.log-dirs",
                                     .default_text = "`logs` in `recovery.dir`",
                                     .form = Form::folders,
                                     .meaning = "Folders for logs, used in the same way"};

inline constexpr Section kLogsSection{.name = "logs", .prefix = kNodeManagerPrefix};
inline constexpr DurationKey kLogRetention{
    .name = "yarn.nodemanager.log.retain-seconds",
    .by_default = 3h,
    .unit = 1s,
    .range = {.least = 0, .clamp = Clamp::low},
    .meaning = "How long logs outlive their application, unless they are aggregated"};
inline constexpr IntegerKey kLogMaxBytes{
    .name = "heddle.agent.log.max-bytes",
    .by_default = 128 << 20,
    .range = {.least = 1024, .most = int64_t{1} << 50},
    .meaning =
        "The cap on a container's standard output, and on its standard error. At least the last "
        "three quarters of it are kept"};
inline constexpr FlagKey kLogMonitorEnabled{.name = "yarn.nodemanager.container-log-monitor.enable",
                                            .by_default = false,
                                            .meaning = "Whether log folders are measured"};
inline constexpr DurationKey kLogMonitorInterval{
    .name = "yarn.nodemanager.container-log-monitor.interval-ms",
    .by_default = 1min,
    .range = {.above = 0, .most = kDayMs, .clamp = Clamp::high, .below_one = ""},
    .meaning = "How often"};
inline constexpr IntegerKey kLogFolderLimitBytes{
    .name = "yarn.nodemanager.container-log-monitor.dir-size-limit-bytes",
    .by_default = 1'000'000'000,
    .range = {.least = 0, .clamp = Clamp::low},
    .meaning = "The limit on one log folder"};
inline constexpr IntegerKey kLogTotalLimitBytes{
    .name = "yarn.nodemanager.container-log-monitor.total-size-limit-bytes",
    .by_default = 10'000'000'000,
    .range = {.least = 0, .clamp = Clamp::low},
    .meaning =
        "The limit on all of a container's. It has one log folder, so the smaller limit decides"};
inline constexpr TextKey kErrorLogPattern{
    .name = "yarn.nodemanager.container.stderr.pattern",
    .by_default = "{*stderr*,*STDERR*,*.err}",
    .meaning = "Which log's end goes into a failed container's diagnostics"};
inline constexpr IntegerKey kErrorTailBytes{.name = "yarn.nodemanager.container.stderr.tail.bytes",
                                            .by_default = 4096,
                                            .range = {.least = 0, .clamp = Clamp::low},
                                            .meaning = "How much of it, up to 1 MiB"};
inline constexpr IntegerKey kContainerDiagnosticsSize{
    .name = "yarn.nodemanager.container-diagnostics-maximum-size",
    .by_default = 10'000,
    .range = {.least = 0, .most = INT32_MAX, .clamp = Clamp::both},
    .meaning = "The diagnostics keep this many of their last characters"};

inline constexpr Section kLaunchSection{.name = "launch", .prefix = kNodeManagerPrefix};
inline constexpr ListKey kEnvironmentWhitelist{
    .name = "yarn.nodemanager.env-whitelist",
    .by_default =
        "JAVA_HOME, HADOOP_COMMON_HOME, HADOOP_HDFS_HOME, HADOOP_CONF_DIR, "
        "CLASSPATH_PREPEND_DISTCACHE, HADOOP_YARN_HOME, HADOOP_HOME, PATH, LANG, TZ",
    .form = Form::names,
    .meaning = "What YARN's containers inherit"};
inline constexpr TextKey kAdminEnvironment{
    .name = "yarn.nodemanager.admin-env",
    .form = Form::unexpanded,
    .meaning = "Variables for all of them: `A=1,B=2`, with a comma inside quotes if need be"};
inline constexpr TextKey kAdminVariable{
    .name = "yarn.nodemanager.admin-env.*",
    .form = Form::unexpanded,
    .meaning = "One variable's value, which replaces the list's"};
inline constexpr TextKey kForcedPath{.name = "yarn.nodemanager.force.path",
                                     .meaning = "Goes before their `PATH`"};
inline constexpr TextKey kContainerHome{
    .name = "yarn.nodemanager.user-home-dir", .by_default = "/home/", .meaning = "Their `HOME`"};
inline constexpr DurationKey kLeastRetryInterval{
    .name = "yarn.nodemanager.container-retry-minimum-interval-ms",
    .by_default = 1s,
    .range = {.least = 0, .most = kDayMs, .clamp = Clamp::both},
    .meaning =
        "The shortest pause before a failed container is [started again](containers.md#retries)"};
inline constexpr IntegerKey kCacheSizeMb{
    .name = "yarn.nodemanager.localizer.cache.target-size-mb",
    .by_default = 10'240,
    .range = {.least = 0, .most = 1e12, .clamp = Clamp::both},
    .meaning = "The cache's size. Unlike YARN's, it counts applications' resources too"};
inline constexpr IntegerKey kDownloadsPerApplication{
    .name = "yarn.nodemanager.localizer.fetch.thread-count",
    .by_default = 4,
    .range = {.least = 1, .most = 256, .clamp = Clamp::high},
    .meaning = "Downloads at a time, for each application"};
inline constexpr IntegerKey kMaxResourceMb{.name = "heddle.agent.localizer.max-resource-mb",
                                           .by_default = 32'768,
                                           .range = {.least = 1, .most = kMostNodeAmount},
                                           .meaning = "The limit on one resource's size"};
inline constexpr IntegerKey kMaxResourceEntries{
    .name = "heddle.agent.localizer.max-resource-entries",
    .by_default = 1'000'000,
    .range = {.least = 1, .most = kMostNodeAmount},
    .meaning = "The limit on one resource's files and folders"};
inline constexpr DurationKey kKillDelay{.name = "yarn.nodemanager.sleep-delay-before-sigkill.ms",
                                        .by_default = 250ms,
                                        .range = {.least = 0, .most = kDayMs, .clamp = Clamp::both},
                                        .meaning = "From SIGTERM to SIGKILL"};

inline constexpr Section kUsageSection{.name = "usage", .prefix = kNodeManagerPrefix};
inline constexpr DurationKey kMonitorInterval{
    .name = "yarn.nodemanager.container-monitor.interval-ms",
    .by_default = 1s,
    .range = {.least = 0, .most = kDayMs, .clamp = Clamp::both},
    .meaning = "Between samples. 0 stops the memory check"};
inline constexpr FlagKey kMonitorEnabled{.name = "yarn.nodemanager.container-monitor.enabled",
                                         .by_default = true,
                                         .meaning = "False stops the memory check"};
inline constexpr FlagKey kMemoryCheck{.name = "yarn.nodemanager.pmem-check-enabled",
                                      .by_default = true,
                                      .meaning = "Whether memory requests are enforced"};
inline constexpr DurationKey kUsageYouth{
    .name = "heddle.agent.usage.youth-ms",
    .by_default = 3s,
    .range = {.least = 0, .most = kDayMs},
    .meaning = "How long a container is watched before its use counts"};
inline constexpr DurationKey kUsagePeakWindow{
    .name = "heddle.agent.usage.peak-window-ms",
    .by_default = 5s,
    .range = {.least = 0, .most = kDayMs},
    .meaning = "Over how long its [peak](agent.md#measured-use-and-eviction) is taken"};
inline constexpr DecimalKey kMemoryEvictionThreshold{
    .name = "yarn.nodemanager.overallocation.preemption-threshold.memory",
    .by_default = 0.95,
    .range = {.above = 0, .most = 1},
    .meaning =
        "The use of memory at which eviction begins. Keep it above the over-allocation threshold"};
inline constexpr DecimalKey kCpuEvictionThreshold{
    .name = "yarn.nodemanager.overallocation.preemption-threshold.cpu",
    .by_default = 0.99,
    .range = {.above = 0, .most = 1},
    .meaning = "The same for CPU"};
inline constexpr IntegerKey kCpuExcessIntervals{
    .name = "yarn.nodemanager.overallocation.preemption-threshold-count.cpu",
    .by_default = 4,
    .range = {.least = 0, .most = 100'000},
    .meaning = "Monitor intervals that a CPU excess must last"};
inline constexpr TextKey kCgroup{
    .name = "heddle.agent.cgroup",
    .by_default = "auto",
    .meaning = "`auto`, `off`, or the folder of a subtree that is the agent's to manage"};
inline constexpr FlagKey kStrictCpu{
    .name = "yarn.nodemanager.linux-container-executor.cgroups.strict-resource-usage",
    .by_default = false,
    .meaning = "True caps each container's CPU at its vcores, even on an idle node"};

inline constexpr Section kAccountsSection{.name = "accounts", .prefix = kNodeManagerPrefix};
inline constexpr FlagKey kUseOwnAccount{.name = "heddle.agent.use-own-account",
                                        .by_default = false,
                                        .meaning = "Root runs containers as root"};
inline constexpr FlagKey kLimitUsers{
    .name = "yarn.nodemanager.linux-container-executor.nonsecure-mode.limit-users",
    .default_text = "unset, or true if `local-user` or the `LinuxContainerExecutor` is set",
    .meaning =
        "True runs every container as `local-user`, and false as its submitter. Unset, it is the "
        "submitter if that has an account"};
inline constexpr TextKey kLocalUser{
    .name = "yarn.nodemanager.linux-container-executor.nonsecure-mode.local-user",
    .by_default = "nobody",
    .meaning = "The account of containers that do not run as their submitter"};
inline constexpr TextKey kContainerExecutor{
    .name = "yarn.nodemanager.container-executor.class",
    .meaning = "The `LinuxContainerExecutor` brings YARN's default for `limit-users`"};

inline constexpr Section kExecutorFileSection{.name = "executor-file",
                                              .scope = Scope::executor_file};
inline constexpr IntegerKey kMinimumUid{.name = "min.user.id",
                                        .by_default = 1000,
                                        .range = {.least = 0},
                                        .meaning = "Lower uids are system accounts"};
inline constexpr ListKey kAllowedSystemUsers{.name = "allowed.system.users",
                                             .meaning = "System accounts that may run containers"};
inline constexpr ListKey kBannedUsers{.name = "banned.users",
                                      .by_default = "yarn,mapred,hdfs,bin",
                                      .meaning = "Accounts that may not"};

}  // namespace heddle::keys
