#pragma once

#include "policies/config/keys/key.h"
#include "policies/config/keys/resource_keys.h"

// The FairScheduler's keys, and the elements of its allocation file.
namespace heddle::keys {

inline constexpr std::string_view kForPlainFair =
    "it is for a FairScheduler with no <queuePlacementPolicy>";

inline constexpr Section kFairSection{
    .name = "fair", .prefix = "yarn.scheduler.fair.", .if_unused = kForFair};
inline constexpr TextKey kAllocationFile{
    .name = "yarn.scheduler.fair.allocation.file",
    .by_default = "fair-scheduler.xml",
    .meaning =
        "Reloaded when it or an include changes, with the site files but not the host and rack "
        "lists. While it is missing, the running plan stays. If the path does not exist, the "
        "folder's file of that name is read, with a warning"};
inline constexpr FlagKey kAllowUndeclaredPools{
    .name = "yarn.scheduler.fair.allow-undeclared-pools",
    .by_default = true,
    .if_unused = kForPlainFair,
    .meaning = "Where the file has no placement policy: a submission may create its queue"};
inline constexpr FlagKey kUserAsDefaultQueue{
    .name = "yarn.scheduler.fair.user-as-default-queue",
    .by_default = true,
    .if_unused = kForPlainFair,
    .meaning =
        "Where the file has no placement policy: a submission that names no queue goes to its "
        "user's"};
inline constexpr FlagKey kFairPreemptionEnabled{.name = "yarn.scheduler.fair.preemption",
                                                .by_default = false,
                                                .meaning = "It also needs a timeout in the file"};
inline constexpr DecimalKey kFairPreemptionThreshold{
    .name = "yarn.scheduler.fair.preemption.cluster-utilization-threshold",
    .by_default = 0.8,
    .range = {.least = 0, .most = 1, .clamp = Clamp::both},
    .meaning = "Nothing is preempted below this use"};
inline constexpr DurationKey kFairPreemptionGrace{
    .name = "yarn.scheduler.fair.waitTimeBeforeKill",
    .by_default = 15s,
    .range = {.least = 0, .clamp = Clamp::low},
    .meaning = "A victim's grace period, in milliseconds"};
inline constexpr DurationKey kFairUpdateInterval{.name = "yarn.scheduler.fair.update-interval-ms",
                                                 .by_default = 500ms,
                                                 .range = {.above = 0, .below_one = ""},
                                                 .meaning = "Between rounds of preemption"};
inline constexpr IntegerKey kFairNodeDelayMs{
    .name = "yarn.scheduler.fair.locality-delay-node-ms",
    .by_default = -1,
    .range = {.least = -1, .most = INT32_MAX, .clamp = Clamp::both},
    .meaning = "How long an ask waits for its host; -1 is unset"};
inline constexpr IntegerKey kFairRackDelayMs{
    .name = "yarn.scheduler.fair.locality-delay-rack-ms",
    .by_default = -1,
    .range = {.least = -1, .most = INT32_MAX, .clamp = Clamp::both},
    .meaning = "How long it then waits for its rack; -1 is unset"};
inline constexpr DecimalKey kFairNodeThreshold{
    .name = "yarn.scheduler.fair.locality.threshold.node",
    .by_default = -1,
    .range = {.least = -1, .most = 1, .clamp = Clamp::both},
    .meaning = "With no delay for the host, this fraction of a second; -1 is none"};
inline constexpr DecimalKey kFairRackThreshold{
    .name = "yarn.scheduler.fair.locality.threshold.rack",
    .by_default = -1,
    .range = {.least = -1, .most = 1, .clamp = Clamp::both},
    .meaning = "The same for the rack"};

inline constexpr std::string_view kFormerSchedulingPolicyElement = "schedulingMode";

inline constexpr Section kFairQueueSection{.name = "fair-queue", .scope = Scope::allocation_file};
inline constexpr DecimalKey kWeightElement{.name = "weight",
                                           .by_default = 1,
                                           .range = {.least = 0, .most = 1e6, .clamp = Clamp::low},
                                           .meaning = "0 gets only its minimum"};
inline constexpr TextKey kMinResourcesElement{
    .name = "minResources", .default_text = "none", .meaning = "Amounts only"};
inline constexpr TextKey kMaxResourcesElement{.name = "maxResources",
                                              .default_text = "`queueMaxResourcesDefault`",
                                              .meaning = "Raised to the minimum"};
inline constexpr TextKey kMaxChildResourcesElement{
    .name = "maxChildResources", .meaning = "The maximum of a child that is created automatically"};
inline constexpr TextKey kMaxContainerElement{.name = "maxContainerAllocation",
                                              .default_text = "inherited",
                                              .meaning = "The largest container"};
inline constexpr IntegerKey kMaxRunningAppsElement{.name = "maxRunningApps",
                                                   .default_text = "`queueMaxAppsDefault`",
                                                   .meaning = "More applications wait"};
inline constexpr DecimalKey kMaxMasterShareElement{
    .name = "maxAMShare",
    .default_text = "`queueMaxAMShareDefault`",
    .meaning = "Leaves only: the part of the fair share that masters may hold. -1 is no limit"};
inline constexpr TextKey kSchedulingPolicyElement{
    .name = "schedulingPolicy",
    .default_text = "`defaultQueueSchedulingPolicy`",
    .meaning =
        "`fair` divides memory and `drf` every type; `fifo` is for leaves. It may be spelt "
        "`schedulingMode`"};
inline constexpr TextKey kSubmitAclElement{.name = "aclSubmitApps",
                                           .default_text = "nobody; `*` on the root",
                                           .meaning = "See [access](#access)"};
inline constexpr TextKey kAdministerAclElement{.name = "aclAdministerApps",
                                               .default_text = "nobody; `*` on the root",
                                               .meaning = "See [access](#access)"};
inline constexpr DurationKey kMinShareTimeoutElement{
    .name = "minSharePreemptionTimeout",
    .default_text = "inherited",
    .unit = 1s,
    .meaning = "Seconds below its minimum before it preempts"};
inline constexpr DurationKey kFairShareTimeoutElement{
    .name = "fairSharePreemptionTimeout",
    .default_text = "inherited",
    .unit = 1s,
    .meaning = "Seconds of starvation before it preempts"};
inline constexpr DecimalKey kFairShareThresholdElement{
    .name = "fairSharePreemptionThreshold",
    .default_text = "inherited",
    .meaning = "It starves below this part of its fair share"};
inline constexpr FlagKey kAllowPreemptionElement{.name = "allowPreemptionFrom",
                                                 .by_default = true,
                                                 .meaning = "False protects it and all below it"};

inline constexpr Section kFairDefaultsSection{.name = "fair-defaults",
                                              .scope = Scope::allocation_file};
inline constexpr TextKey kDefaultMaxResourcesElement{.name = "queueMaxResourcesDefault",
                                                     .default_text = "no limit",
                                                     .meaning = "Each queue's `maxResources`"};
inline constexpr IntegerKey kDefaultMaxAppsElement{
    .name = "queueMaxAppsDefault",
    .default_text = "no limit",
    .meaning = "Each queue's `maxRunningApps`, for parents and the root too"};
inline constexpr IntegerKey kDefaultUserMaxAppsElement{.name = "userMaxAppsDefault",
                                                       .default_text = "no limit",
                                                       .meaning = "Each user's `maxRunningApps`"};
inline constexpr DecimalKey kDefaultMasterShareElement{
    .name = "queueMaxAMShareDefault", .by_default = 0.5, .meaning = "Each leaf's `maxAMShare`"};
inline constexpr TextKey kDefaultPolicyElement{.name = "defaultQueueSchedulingPolicy",
                                               .by_default = "fair",
                                               .meaning = "Each queue's `schedulingPolicy`"};
inline constexpr DurationKey kDefaultMinShareTimeoutElement{
    .name = "defaultMinSharePreemptionTimeout",
    .default_text = "never",
    .unit = 1s,
    .meaning = "The root's `minSharePreemptionTimeout`"};
inline constexpr DurationKey kDefaultFairShareTimeoutElement{
    .name = "defaultFairSharePreemptionTimeout",
    .default_text = "never",
    .unit = 1s,
    .meaning = "The root's `fairSharePreemptionTimeout`"};
inline constexpr DecimalKey kDefaultFairShareThresholdElement{
    .name = "defaultFairSharePreemptionThreshold",
    .by_default = 0.5,
    .meaning = "The root's `fairSharePreemptionThreshold`"};

}  // namespace heddle::keys
