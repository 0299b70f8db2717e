#pragma once

#include "policies/config/keys/daemon_keys.h"
#include "policies/config/keys/key.h"

// The keys of what needs Hadoop's Java: the bridge, auxiliary services and log aggregation.
namespace heddle::keys {

inline constexpr Section kBridgeSection{.name = "bridge", .prefix = kNodeManagerPrefix};
inline constexpr TextKey kHadoopCommand{
    .name = "heddle.agent.hadoop-command",
    .default_text = "`bin/hadoop` in `HADOOP_HOME`, or else `hadoop`",
    .meaning = "Starts the bridge and the services, as `PROGRAM jar …`. The manager reads it too"};
inline constexpr ListKey kBridgeAccounts{
    .name = "heddle.bridge.accounts",
    .by_default = "heddle-bridge,yarn,daemon",
    .meaning = "A daemon that is root runs both under the first of these that exists"};
inline constexpr TextKey kBridgeJavaOptions{
    .name = "heddle.bridge.java-opts", .by_default = "-Xmx512m", .meaning = "For the bridge's JVM"};
inline constexpr DurationKey kBridgeIdleTime{.name = "heddle.bridge.idle-ms",
                                             .by_default = 10min,
                                             .range = {.least = 0, .most = 365 * kDayMs},
                                             .meaning = "The bridge ends after this long unused"};
inline constexpr DurationKey kBridgePatience{
    .name = "heddle.bridge.timeout-ms",
    .by_default = 10min,
    .range = {.least = 1, .most = kDayMs},
    .meaning = "A call fails if the bridge says nothing of it for this long"};
inline constexpr ListKey kAuxiliaryServices{
    .name = "yarn.nodemanager.aux-services",
    .form = Form::names,
    .meaning = "The [services](bridge.md#auxiliary-services) that the node runs"};
inline constexpr TextKey kServicesJavaOptions{.name = "heddle.agent.services.java-opts",
                                              .meaning = "For their JVM"};
inline constexpr IntegerKey kRollSeconds{
    .name = "yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds",
    .by_default = -1,
    .range = {.least = -1, .most = INT32_MAX, .clamp = Clamp::both},
    .meaning = "Above 0, how often a running application's rolled logs are uploaded"};
inline constexpr IntegerKey kLeastRollSeconds{
    .name = "yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds.min",
    .by_default = 3600,
    .range = {.least = 0, .most = INT32_MAX, .clamp = Clamp::both},
    .meaning = "The least that this counts as"};
inline constexpr IntegerKey kMostPendingLogsMb{
    .name = "heddle.agent.log.max-pending-mb",
    .default_text = "a tenth of the disks in `log-dirs`",
    .range = {.least = 0, .most = 1e12},
    .meaning = "Past this, ended applications' logs that cannot be uploaded go, the oldest first"};
inline constexpr TextKey kLogServerUrl{
    .name = "yarn.log.server.url",
    .default_text = "the manager's pages",
    .form = Form::unexpanded,
    .meaning = "Where a link to logs leads, once they have left the node"};

}  // namespace heddle::keys
