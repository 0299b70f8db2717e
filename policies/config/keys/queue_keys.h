#pragma once

#include "policies/config/keys/capacity_keys.h"
#include "policies/config/keys/key.h"

// The keys of one CapacityScheduler queue, each named by what follows the queue's path.
namespace heddle::keys {

inline constexpr std::string_view kLabelPrefix = "accessible-node-labels.";
inline constexpr std::string_view kForLeaves = "it is for leaves";

// "yarn.scheduler.capacity.root.etl."
inline std::string queue_prefix(std::string_view path) {
  return std::string(kCapacityPrefix).append(path).append(".");
}

// These give a queue's key its full name. Each takes a Key or a NamedKey.
auto under(std::string_view prefix, const auto& key) {
  return NamedKey(key.declaration(), std::string(prefix).append(key.name));
}
auto of_queue(std::string_view path, const auto& key) { return under(queue_prefix(path), key); }
auto of_every_queue(const auto& key) { return under(kCapacityPrefix, key); }
// Still to follow a queue's path. The empty label has the plain key.
auto of_label(std::string_view label, const auto& key) {
  return under(label.empty() ? "" : std::string(kLabelPrefix).append(label).append("."), key);
}

inline constexpr Section kQueueSection{.name = "queue", .scope = Scope::queue};
inline constexpr ListKey kQueueChildren{.name = "queues", .meaning = "The children's names"};
inline constexpr TextKey kQueueCapacity{.name = "capacity",
                                        .default_text = "0",
                                        .per_label = true,
                                        .meaning = "See [capacities](#capacities)"};
inline constexpr TextKey kQueueMaximumCapacity{.name = "maximum-capacity",
                                               .default_text = "the parent's",
                                               .per_label = true,
                                               .meaning = "See [capacities](#capacities)"};
inline constexpr FlagKey kQueueAllowsZeroSum{
    .name = "allow-zero-capacity-sum",
    .by_default = false,
    .if_unused = "it is for a parent of percentages, in legacy mode",
    .meaning = "The children's percentages may sum to 0"};
inline constexpr TextKey kQueueState{.name = "state",
                                     .default_text = "inherited",
                                     .words = "running stopped",
                                     .meaning = "Whether it takes new applications"};
inline constexpr TextKey kQueueOrdering{
    .name = "ordering-policy",
    .by_default = "fifo",
    .meaning =
        "On a leaf, `fifo` or `fair`. On a parent, `utilization` or `priority-utilization`; that "
        "is inherited, and the root's default is `utilization`"};
inline constexpr IntegerKey kQueuePriority{
    .name = "priority",
    .by_default = 0,
    .range = {.least = INT32_MIN, .most = INT32_MAX},
    .meaning = "Among siblings, under `priority-utilization`"};
inline constexpr TextKey kQueueSubmitAcl{.name = "acl_submit_applications",
                                         .default_text = "nobody; `*` on the root",
                                         .meaning = "See [access](#access)"};
inline constexpr TextKey kQueueAdministerAcl{.name = "acl_administer_queue",
                                             .default_text = "nobody; `*` on the root",
                                             .meaning = "See [access](#access)"};
inline constexpr ListKey kQueueLabels{.name = "accessible-node-labels",
                                      .default_text = "inherited",
                                      .meaning = "The labels that it may use"};
inline constexpr TextKey kQueueDefaultLabel{.name = "default-node-label-expression",
                                            .default_text = "inherited",
                                            .meaning = "The label of an ask that names none"};
inline constexpr TextKey kQueueMaximumAllocation{
    .name = "maximum-allocation",
    .default_text = "inherited",
    .meaning = "The largest container, such as `memory-mb=4g,vcores=2`"};
inline constexpr IntegerKey kQueueMaximumAllocationMb{
    .name = "maximum-allocation-mb",
    .default_text = "inherited",
    .range = {.least = -1},
    .if_unused = "maximum-allocation wins over it",
    .meaning = "Otherwise, its memory"};
inline constexpr IntegerKey kQueueMaximumAllocationVcores{
    .name = "maximum-allocation-vcores",
    .default_text = "inherited",
    .range = {.least = -1},
    .if_unused = "maximum-allocation wins over it",
    .meaning = "Otherwise, its vcores"};
inline constexpr IntegerKey kQueueMaximumLifetime{.name = "maximum-application-lifetime",
                                                  .default_text = "inherited",
                                                  .meaning = "Seconds; 0 is no limit"};
inline constexpr IntegerKey kQueueDefaultLifetime{.name = "default-application-lifetime",
                                                  .default_text = "inherited",
                                                  .meaning = "Seconds; 0 is no limit"};
inline constexpr IntegerKey kQueueMaxParallelApps{.name = "max-parallel-apps",
                                                  .default_text = "no limit",
                                                  .range = kCapRange,
                                                  .has_global = true,
                                                  .meaning = "More applications wait"};
inline constexpr DecimalKey kQueueUserWeight{.name = "user-settings.*.weight",
                                             .default_text = "1, inherited",
                                             .range = {.least = 0, .most = 1e6},
                                             .meaning = "Multiplies that user's limit"};
inline constexpr FlagKey kQueueDisablePreemption{
    .name = "disable_preemption",
    .default_text = "inherited",
    .meaning = "Protects its containers from other queues"};
inline constexpr FlagKey kQueueDisableIntraQueuePreemption{
    .name = "intra-queue-preemption.disable_preemption",
    .default_text = "inherited",
    .meaning = "Protects them from its own applications"};
inline constexpr IntegerKey kQueueMaxApplications{.name = "maximum-applications",
                                                  .default_text = "its share",
                                                  .if_unused = kForLeaves,
                                                  .meaning = "Leaves only. More are refused"};
inline constexpr DecimalKey kQueueMasterShare{
    .name = "maximum-am-resource-percent",
    .by_default = 0.1,
    .per_label = true,
    .has_global = true,
    .if_unused = kForLeaves,
    .meaning = "Leaves only. A fraction: what masters may hold"};
inline constexpr DecimalKey kQueueMinimumUserLimit{
    .name = "minimum-user-limit-percent",
    .by_default = 100,
    .range = {.least = 0, .most = 100, .clamp = Clamp::both},
    .has_global = true,
    .if_unused = kForLeaves,
    .meaning =
        "Leaves only. The least of the queue that a user is limited to, however many others want "
        "it"};
inline constexpr DecimalKey kQueueUserLimitFactor{
    .name = "user-limit-factor",
    .by_default = 1,
    .range = {.least = 0, .most = 1e6, .or_minus_one = true, .clamp = Clamp::both},
    .has_global = true,
    .if_unused = kForLeaves,
    .meaning =
        "Leaves only. The most that a user holds, as a multiple of the guarantee; -1 lets a user "
        "reach the maximum. Its product with the key above is also one user's part of "
        "`maximum-applications`, which is at least 1"};
inline constexpr IntegerKey kQueueDefaultPriority{.name = "default-application-priority",
                                                  .by_default = 0,
                                                  .range = {.least = INT32_MIN, .most = INT32_MAX},
                                                  .if_unused = kForLeaves,
                                                  .meaning = "Leaves only"};
inline constexpr TextKey kQueuePriorityAcl{
    .name = "acl_application_max_priority",
    .by_default = "*",
    .if_unused = kForLeaves,
    .meaning = "Leaves only. `[user=ana group=ops max_priority=4 default_priority=2]`, repeated"};

inline constexpr Section kAutomaticQueuesSection{.name = "automatic-queues", .scope = Scope::queue};
inline constexpr FlagKey kLegacyCreation{
    .name = "auto-create-child-queue.enabled",
    .by_default = false,
    .meaning =
        "Leaves are created under it. Each gets its whole capacity in order of creation, or none "
        "once the parent's is used up"};
inline constexpr TextKey kLegacyTemplate{
    .name = "leaf-queue-template.*", .if_unused = kForLegacyParents, .meaning = "Their settings"};
inline constexpr IntegerKey kLegacyMaxQueues{.name = "auto-create-child-queue.max-queues",
                                             .by_default = 1000,
                                             .range = kCapRange,
                                             .if_unused = kForLegacyParents,
                                             .meaning = "How many there may be"};
inline constexpr FlagKey kLegacyFailsWhenFull{
    .name = "auto-create-child-queue.fail-on-exceeding-parent-capacity",
    .by_default = false,
    .if_unused = kForLegacyParents,
    .meaning = "Refuses a leaf that would get no capacity"};
inline constexpr FlagKey kFlexibleCreation{
    .name = "auto-queue-creation-v2.enabled",
    .by_default = false,
    .meaning =
        "Leaves and parents are created under it, by default with `1w`, no user limit factor and "
        "masters up to the whole queue. Legacy mode needs its children to have weights"};
inline constexpr TextKey kFlexibleTemplate{
    .name = "auto-queue-creation-v2.template.*",
    .if_unused = "no automatic queue takes it",
    .meaning = "Their settings. The path may end in `*` parts; the more specific template wins"};
inline constexpr TextKey kFlexibleLeafTemplate{.name = "auto-queue-creation-v2.leaf-template.*",
                                               .if_unused = "no automatic leaf takes it",
                                               .meaning = "The same for the leaves alone"};
inline constexpr TextKey kFlexibleParentTemplate{.name = "auto-queue-creation-v2.parent-template.*",
                                                 .if_unused = "no automatic parent takes it",
                                                 .meaning = "The same for the parents alone"};
inline constexpr IntegerKey kFlexibleMaxQueues{.name = "auto-queue-creation-v2.max-queues",
                                               .by_default = 1000,
                                               .range = kCapRange,
                                               .if_unused = kForFlexibleParents,
                                               .meaning = "Children of one parent"};
inline constexpr IntegerKey kFlexibleMaxDepth{.name = "auto-queue-creation-v2.maximum-queue-depth",
                                              .by_default = 2,
                                              .range = {.least = 1},
                                              .has_global = true,
                                              .if_unused = kForFlexibleParents,
                                              .meaning = "Levels below it"};
inline constexpr FlagKey kFlexibleAutoRemoval{
    .name = "auto-queue-creation-v2.queue-auto-removal.enable",
    .by_default = true,
    .if_unused = "it is for an automatic queue, or its template",
    .meaning = "On an automatic queue or in its template: it goes when empty"};

}  // namespace heddle::keys
