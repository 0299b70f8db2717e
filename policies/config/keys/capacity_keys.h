#pragma once

#include "policies/config/keys/key.h"

// The choice of scheduler, and the CapacityScheduler's keys that name no queue.
namespace heddle::keys {

inline constexpr std::string_view kCapacityPrefix = "yarn.scheduler.capacity.";
inline constexpr std::string_view kForCapacity = "it is for the CapacityScheduler's queues";
inline constexpr std::string_view kForLegacyMappings =
    "it is for the CapacityScheduler with mapping-rule-format legacy";
inline constexpr std::string_view kForJsonMappings =
    "it is for the CapacityScheduler with mapping-rule-format json, from one key";
inline constexpr std::string_view kForLegacyParents =
    "it is for a parent with auto-create-child-queue.enabled";
inline constexpr std::string_view kForFlexibleParents =
    "it is for a parent with auto-queue-creation-v2.enabled";
// YARN takes a negative cap for 0.
inline constexpr Range kCapRange{.least = 0, .clamp = Clamp::low};

inline constexpr Section kSchedulerSection{.name = "scheduler"};
inline constexpr TextKey kSchedulerClass{.name = "yarn.resourcemanager.scheduler.class",
                                         .default_text = "by the files that exist",
                                         .meaning = "Where the queues come from"};

inline constexpr Section kCapacitySection{
    .name = "capacity", .prefix = kCapacityPrefix, .if_unused = kForCapacity};
inline constexpr TextKey kResourceCalculator{
    .name = "yarn.scheduler.capacity.resource-calculator",
    .by_default = "DefaultResourceCalculator",
    .meaning =
        "That one ignores vcores; `DominantResourceCalculator` counts every type. Custom types "
        "must always fit"};
inline constexpr FlagKey kLegacyQueueMode{
    .name = "yarn.scheduler.capacity.legacy-queue-mode.enabled",
    .by_default = true,
    .meaning = "See [capacities](#capacities)"};
inline constexpr IntegerKey kMaxApplications{
    .name = "yarn.scheduler.capacity.maximum-applications",
    .by_default = 10'000,
    .range = kCapRange,
    .meaning =
        "Running and waiting, in the cluster. A leaf gets its guaranteed share of this, and at "
        "least 1 if it has a guarantee"};
inline constexpr IntegerKey kMaxApplicationsPerQueue{
    .name = "yarn.scheduler.capacity.global-queue-max-application",
    .default_text = "none",
    .meaning = "Each leaf's cap instead; an absolute leaf gets its share of it"};
inline constexpr IntegerKey kAnyUserMaxParallelApps{
    .name = "yarn.scheduler.capacity.user.max-parallel-apps",
    .default_text = "no limit",
    .range = kCapRange,
    .meaning = "Applications that any user runs at once"};
inline constexpr IntegerKey kUserMaxParallelApps{
    .name = "yarn.scheduler.capacity.user.*.max-parallel-apps",
    .default_text = "the key above",
    .range = kCapRange,
    .meaning = "The same for one user"};
inline constexpr IntegerKey kNodeLocalityDelay{
    .name = "yarn.scheduler.capacity.node-locality-delay",
    .by_default = 40,
    .meaning =
        "Above 0, an ask waits one second for its host; below 0, it waits for neither host nor "
        "rack"};
inline constexpr IntegerKey kRackLocalityDelay{
    .name = "yarn.scheduler.capacity.rack-locality-additional-delay",
    .by_default = -1,
    .meaning = "Unless 0, it then waits one second for its rack"};
inline constexpr IntegerKey kMaxPriority{
    .name = "yarn.cluster.max-application-priority",
    .by_default = 0,
    .range = {.least = 0, .most = INT32_MAX, .clamp = Clamp::low},
    .meaning = "Caps every application's priority"};

inline constexpr Section kMappingsSection{
    .name = "mappings", .prefix = kCapacityPrefix, .if_unused = kForCapacity};
inline constexpr TextKey kMappingRuleFormat{.name = "yarn.scheduler.capacity.mapping-rule-format",
                                            .by_default = "legacy",
                                            .words = "legacy json",
                                            .meaning = "Which of the keys below hold the rules"};
inline constexpr ListKey kQueueMappings{
    .name = "yarn.scheduler.capacity.queue-mappings",
    .if_unused = kForLegacyMappings,
    .meaning = "`u:USER:QUEUE` and `g:GROUP:QUEUE`; the user `%user` is anyone"};
inline constexpr ListKey kApplicationMappings{
    .name = "yarn.scheduler.capacity.queue-mappings.app-name",
    .if_unused = kForLegacyMappings,
    .meaning = "`NAME:QUEUE`"};
inline constexpr FlagKey kMappingsOverride{
    .name = "yarn.scheduler.capacity.queue-mappings-override.enable",
    .by_default = false,
    .meaning = "The rules apply even when a submission names a queue other than `default`"};
inline constexpr TextKey kMappingRuleJson{
    .name = "yarn.scheduler.capacity.mapping-rule-json",
    .if_unused = kForJsonMappings,
    .meaning = "`{\"rules\": [...]}`, with YARN's fields and policies"};
inline constexpr TextKey kMappingRuleJsonFile{
    .name = "yarn.scheduler.capacity.mapping-rule-json-file",
    .if_unused = kForJsonMappings,
    .meaning = "A file that holds the same"};

inline constexpr Section kQueueExpirySection{.name = "queue-expiry"};
inline constexpr IntegerKey kFlexibleQueueExpirySeconds{
    .name = "yarn.scheduler.capacity.auto-queue-creation-v2.queue-expiration-time",
    .by_default = 300,
    .range = {.least = 0, .most = INT32_MAX, .clamp = Clamp::both},
    .if_unused = kForFlexibleParents,
    .meaning = "Seconds after which an empty queue that `auto-queue-creation-v2` made is removed"};
inline constexpr DurationKey kLegacyQueueExpiry{
    .name = "yarn.resourcemanager.monitor.capacity.queue-management.monitoring-interval",
    .by_default = 1500ms,
    .range = {.least = 0},
    .if_unused = kForLegacyParents,
    .meaning =
        "Milliseconds after which an empty one that `auto-create-child-queue` made is removed, and "
        "frees its guarantee"};

inline constexpr Range kUpToOne{.least = 0, .most = 1, .clamp = Clamp::both};
inline constexpr Range kUpToAMillion{.least = 0, .most = 1e6, .clamp = Clamp::both};

inline constexpr Section kPreemptionSection{
    .name = "preemption",
    .prefix = "yarn.resourcemanager.monitor.capacity.preemption.",
    .if_unused = kForCapacity};
inline constexpr FlagKey kPreemptionEnabled{
    .name = "yarn.resourcemanager.scheduler.monitor.enable",
    .by_default = false,
    .if_unused = "the FairScheduler's switch is yarn.scheduler.fair.preemption",
    .meaning = "Turns preemption on"};
inline constexpr DurationKey kPreemptionInterval{
    .name = "yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval",
    .by_default = 3s,
    .range = {.above = 0},
    .meaning = "Milliseconds between rounds"};
inline constexpr DurationKey kPreemptionGrace{
    .name = "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill",
    .by_default = 15s,
    .range = {.least = 0, .clamp = Clamp::low},
    .meaning = "A victim's grace period, in milliseconds"};
inline constexpr DecimalKey kPreemptionPerRound{
    .name = "yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round",
    .by_default = 0.1,
    .range = kUpToOne,
    .meaning = "The most of the cluster that a round takes"};
inline constexpr DecimalKey kIgnoredOverCapacity{
    .name = "yarn.resourcemanager.monitor.capacity.preemption.max_ignored_over_capacity",
    .by_default = 0.1,
    .range = kUpToAMillion,
    .meaning = "A queue this little above its guarantee is spared"};
inline constexpr DecimalKey kTerminationFactor{
    .name = "yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor",
    .by_default = 0.2,
    .range = kUpToOne,
    .meaning = "The part of a queue's excess that a round takes"};
inline constexpr FlagKey kPreemptionObserveOnly{
    .name = "yarn.resourcemanager.monitor.capacity.preemption.observe_only",
    .by_default = false,
    .meaning = "Victims are reported, and left running. It applies to the FairScheduler too"};
inline constexpr FlagKey kIntraQueuePreemption{
    .name = "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled",
    .by_default = false,
    .meaning = "Also within a leaf, for priority and user limits"};
inline constexpr DecimalKey kIntraQueueThreshold{
    .name =
        "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.minimum-threshold",
    .by_default = 0.5,
    .range = kUpToAMillion,
    .meaning = "Only in a leaf that uses this much of its guarantee"};
inline constexpr DecimalKey kIntraQueuePerRound{
    .name =
        "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.max-allowable-"
        "limit",
    .by_default = 0.2,
    .range = kUpToAMillion,
    .meaning = "The most of its guarantee that a round takes"};
inline constexpr TextKey kIntraQueueOrder{
    .name =
        "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.preemption-order-"
        "policy",
    .by_default = "userlimit_first",
    .words = "userlimit_first priority_first",
    .meaning = "Whether user limits or priorities count first"};

}  // namespace heddle::keys
