#pragma once

#include "policies/config/keys/key.h"

// Applications with a master.
namespace heddle::keys {

inline constexpr Section kMastersSection{.name = "masters"};
inline constexpr IntegerKey kMaxAttempts{
    .name = "yarn.resourcemanager.am.max-attempts",
    .by_default = 2,
    .range = {.least = 1},
    .meaning = "Attempts, for an application that names no number"};
inline constexpr IntegerKey kGlobalMaxAttempts{
    .name = "yarn.resourcemanager.am.global.max-attempts",
    .default_text = "the key above",
    .range = {.least = 1},
    .meaning = "The most that an application may have"};
inline constexpr DurationKey kMasterExpiry{
    .name = "yarn.am.liveness-monitor.expiry-interval-ms",
    .by_default = 10min,
    .range = {.above = 0},
    .meaning = "A master that is silent this long has failed"};
inline constexpr DurationKey kLaunchExpiry{
    .name = "yarn.resourcemanager.rm.container-allocation.expiry-interval-ms",
    .by_default = 10min,
    .range = {.above = 0},
    .meaning = "A container that is not launched within this time is taken back"};
inline constexpr DurationKey kMasterTokenRolling{
    .name = "yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs",
    .by_default = 24h,
    .unit = 1s,
    .range = {.above = 0},
    .meaning = "Between new keys for masters' tokens"};
inline constexpr DurationKey kContainerTokenRolling{
    .name = "yarn.resourcemanager.container-tokens.master-key-rolling-interval-secs",
    .by_default = 24h,
    .unit = 1s,
    .range = {.above = 0},
    .meaning = "Between new keys for containers' tokens"};
inline constexpr DurationKey kNodeTokenRolling{
    .name = "yarn.resourcemanager.nm-tokens.master-key-rolling-interval-secs",
    .by_default = 24h,
    .unit = 1s,
    .range = {.above = 0},
    .meaning = "Between new keys for nodes' tokens"};
inline constexpr IntegerKey kMaxTags{.name = "yarn.resourcemanager.application.max-tags",
                                     .by_default = 10,
                                     .range = {.least = 0},
                                     .meaning = "The most tags in a submission"};
inline constexpr IntegerKey kMaxTagLength{.name = "yarn.resourcemanager.application.max-tag.length",
                                          .by_default = 100,
                                          .range = {.least = 0},
                                          .meaning = "The most characters in a tag"};
inline constexpr FlagKey kMasterBlacklisting{
    .name = "yarn.resourcemanager.am-scheduling.node-blacklisting-enabled",
    .default_text = "unset",
    .meaning =
        "Unset, a later attempt avoids the nodes on which a master failed, while another node "
        "could take it. True rules them out, as in YARN; false treats them as any other"};
inline constexpr DecimalKey kMasterBlacklistingThreshold{
    .name = "yarn.resourcemanager.am-scheduling.node-blacklisting-disable-threshold",
    .by_default = 0.2,
    .range = {.least = 0, .most = 1, .clamp = Clamp::both},
    .meaning =
        "With the key above true, those nodes are ruled out until they are this share of the "
        "cluster"};
inline constexpr TextKey kDefaultMasterLabel{
    .name = "yarn.node-labels.am.default-node-label-expression",
    .meaning = "The label of a master that names none"};
inline constexpr FlagKey kNodeLabelsEnabled{
    .name = "yarn.node-labels.enabled",
    .by_default = true,
    .meaning = "False turns the key above off. Labels themselves are always on"};
inline constexpr IntegerKey kDiagnosticsLimitKc{
    .name = "yarn.app.attempt.diagnostics.limit.kc",
    .by_default = 64,
    .range = {.least = 1, .below_one = ""},
    .meaning = "An attempt's diagnostics keep this many times 1,024 characters"};
inline constexpr ListKey kStockNodeTypes{
    .name = "heddle.stock-nodes.application-types",
    .form = Form::phrases,
    .meaning =
        "Applications of these types, and those tagged `heddle-stock-nodes`, run on stock "
        "NodeManagers only"};

}  // namespace heddle::keys
