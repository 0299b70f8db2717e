#pragma once

#include "policies/config/keys/key.h"

// What the manager is told about nodes: membership, racks, placement and sizes.
namespace heddle::keys {

inline constexpr Section kNodesSection{.name = "nodes"};
inline constexpr TextKey kIncludePath{
    .name = "yarn.resourcemanager.nodes.include-path",
    .meaning =
        "A file of the hosts or `host:port` that may join, with `#` comments, or in Hadoop's XML "
        "form if its name ends in `.xml`. An entry matches a node's name or its address. An empty "
        "file admits all"};
inline constexpr TextKey kExcludePath{
    .name = "yarn.resourcemanager.nodes.exclude-path",
    .meaning = "A file, in the same forms, of those that may not"};
inline constexpr IntegerKey kDrainTimeoutSeconds{
    .name = "yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs",
    .by_default = 3600,
    .range = {.least = INT32_MIN, .most = INT32_MAX},
    .meaning =
        "How long a [graceful refresh](commands.md#yarn-rmadmin) that gives no timeout lets a node "
        "drain; -1 is for ever. A host's `<timeout>` in the XML form wins over both"};
inline constexpr TextKey kMinimumNodeVersion{
    .name = "yarn.resourcemanager.nodemanager.minimum.version",
    .by_default = "NONE",
    .meaning = "Older stock NodeManagers are refused; `EqualToRM` is 3.4.2"};
inline constexpr ListKey kStopForeignContainersOn{
    .name = "heddle.migration.stop-foreign-containers-on",
    .form = Form::names,
    .meaning =
        "Hosts, nodes or `*` on which YARN's own containers may be stopped after a "
        "[swap](../guides/migration.md)"};
inline constexpr TextKey kRackTable{
    .name = "net.topology.table.file.name",
    .meaning = "A host or an address, and its rack, on each line; any other is in `/default-rack`"};
inline constexpr TextKey kRackScript{
    .name = "net.topology.script.file.name",
    .meaning =
        "A program that is given addresses and prints a rack for each. It is in the folder or on "
        "the `PATH`, and runs when a node joins and at a reload"};
inline constexpr IntegerKey kRackScriptArguments{
    .name = "net.topology.script.number.args",
    .by_default = 100,
    .range = {.least = 1, .most = INT32_MAX, .clamp = Clamp::both},
    .meaning = "The most addresses in one run"};
inline constexpr DurationKey kRackScriptTimeout{
    .name = "heddle.topology.script-timeout-ms",
    .by_default = 10s,
    .range = {.above = 0, .most = kHourMs},
    .meaning = "A run is then killed, and its nodes keep their last racks, or get `/default-rack`"};
inline constexpr TextKey kRackMapping{.name = "net.topology.node.switch.mapping.impl",
                                      .default_text = "the script if there is one",
                                      .meaning = "`TableMapping` chooses the table"};
inline constexpr TextKey kNodeChoice{.name = "heddle.placement.node-choice",
                                     .by_default = "spread",
                                     .words = "spread pack",
                                     .meaning = "How a node is chosen among those that fit"};
inline constexpr DurationKey kHostDelay{.name = "heddle.placement.host-delay-ms",
                                        .default_text = "from the scheduler's keys",
                                        .range = {.least = 0},
                                        .meaning = "How long an ask waits for its host"};
inline constexpr DurationKey kRackDelay{.name = "heddle.placement.rack-delay-ms",
                                        .default_text = "from the scheduler's keys",
                                        .range = {.least = 0},
                                        .meaning = "How long it then waits for its rack"};
inline constexpr ListKey kNonExclusiveLabels{
    .name = "heddle.node-labels.non-exclusive",
    .form = Form::names,
    .meaning = "Labels whose idle nodes also serve asks that name no label"};

inline constexpr Section kNodeSizesSection{.name = "node-sizes", .scope = Scope::node_sizes};
inline constexpr ListKey kResizedNodes{.name = "yarn.resource.dynamic.nodes",
                                       .meaning = "The nodes, as `host:port`"};
inline constexpr IntegerKey kResizedMemory{.name = "yarn.resource.dynamic.*.memory",
                                           .by_default = 8192,
                                           .range = {.least = 0, .most = INT32_MAX},
                                           .meaning = "That node's memory, in MiB"};
inline constexpr IntegerKey kResizedVcores{.name = "yarn.resource.dynamic.*.vcores",
                                           .by_default = 8,
                                           .range = {.least = 0, .most = INT32_MAX},
                                           .meaning = "That node's vcores"};
inline constexpr IntegerKey kOvercommitTimeout{
    .name = "yarn.resource.dynamic.*.overcommittimeout",
    .by_default = -1,
    .meaning = "Any value from 0 gets a warning, as no container is stopped to fit a new size"};

}  // namespace heddle::keys
