#pragma once

#include "policies/config/keys/key.h"

// A node's checks of its own health. As in YARN, an interval or a timeout of 0 is the default.
namespace heddle::keys {

inline constexpr std::string_view kHealthScriptPrefix = "yarn.nodemanager.health-checker.";
inline constexpr Range kDiskPercentRange{.least = 0, .most = 100, .clamp = Clamp::both};

inline constexpr Section kDiskChecksSection{.name = "disk-checks",
                                            .prefix = "yarn.nodemanager.disk-health-checker."};
inline constexpr FlagKey kDiskCheckEnabled{.name = "yarn.nodemanager.disk-health-checker.enable",
                                           .by_default = true,
                                           .meaning = "Whether disks are checked"};
inline constexpr DurationKey kDiskCheckInterval{
    .name = "yarn.nodemanager.disk-health-checker.interval-ms",
    .by_default = 2min,
    .range = {.least = 0},
    .meaning = "Between checks"};
inline constexpr DecimalKey kMinHealthyDisks{
    .name = "yarn.nodemanager.disk-health-checker.min-healthy-disks",
    .by_default = 0.25,
    .range = {.least = 0, .most = 1, .clamp = Clamp::both},
    .meaning = "The fraction of the folders that must be good; at least one"};
inline constexpr FlagKey kDiskPercentEnabled{
    .name = "yarn.nodemanager.disk-health-checker.disk-utilization-threshold.enabled",
    .by_default = true,
    .meaning = "Whether the next two marks apply"};
inline constexpr DecimalKey kDiskFullPercent{
    .name = "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage",
    .by_default = 90,
    .range = kDiskPercentRange,
    .meaning = "A disk is full above this, as `df` counts"};
inline constexpr DecimalKey kDiskGoodPercent{
    .name =
        "yarn.nodemanager.disk-health-checker.disk-utilization-watermark-low-per-disk-percentage",
    .default_text = "the same",
    .range = kDiskPercentRange,
    .meaning = "It is good again at this"};
inline constexpr FlagKey kDiskFreeSpaceEnabled{
    .name = "yarn.nodemanager.disk-health-checker.disk-free-space-threshold.enabled",
    .by_default = true,
    .meaning = "Whether the next two marks apply"};
inline constexpr IntegerKey kDiskFullFreeMb{
    .name = "yarn.nodemanager.disk-health-checker.min-free-space-per-disk-mb",
    .by_default = 0,
    .range = {.least = 0, .clamp = Clamp::low},
    .meaning = "A disk is full with less room than this"};
inline constexpr IntegerKey kDiskGoodFreeMb{
    .name = "yarn.nodemanager.disk-health-checker.min-free-space-per-disk-watermark-high-mb",
    .default_text = "the same",
    .range = {.least = 0, .clamp = Clamp::low},
    .meaning = "It is good again with this much"};

inline constexpr Section kHealthScriptsSection{.name = "health-scripts",
                                               .prefix = kHealthScriptPrefix};
inline constexpr ListKey kHealthScripts{
    .name = "yarn.nodemanager.health-checker.scripts",
    .by_default = "script",
    .form = Form::names,
    .meaning = "Up to four names, each of which stands for `*` below"};
inline constexpr TextKey kHealthScriptPath{.name = "yarn.nodemanager.health-checker.*.path",
                                           .meaning = "The program"};
inline constexpr ListKey kHealthScriptArguments{.name = "yarn.nodemanager.health-checker.*.opts",
                                                .meaning = "Its arguments, between commas"};
inline constexpr DurationKey kHealthInterval{.name = "yarn.nodemanager.health-checker.interval-ms",
                                             .by_default = 10min,
                                             .range = {.least = 0},
                                             .meaning = "From the end of one run to the next"};
inline constexpr DurationKey kHealthScriptInterval{
    .name = "yarn.nodemanager.health-checker.*.interval-ms",
    .default_text = "the key above",
    .range = {.least = 0},
    .meaning = "The same for one script"};
inline constexpr DurationKey kHealthTimeout{
    .name = "yarn.nodemanager.health-checker.timeout-ms",
    .by_default = 20min,
    .range = {.least = 0},
    .meaning = "After this, a script's process group is killed"};
inline constexpr DurationKey kHealthScriptTimeout{
    .name = "yarn.nodemanager.health-checker.*.timeout-ms",
    .default_text = "the key above",
    .range = {.least = 0},
    .meaning = "The same for one script"};
inline constexpr FlagKey kHealthScriptsRunFirst{
    .name = "yarn.nodemanager.health-checker.run-before-startup",
    .by_default = false,
    .meaning = "The node does not join until each script has run"};

}  // namespace heddle::keys
