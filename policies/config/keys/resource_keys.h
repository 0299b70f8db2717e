#pragma once

#include "policies/config/keys/key.h"
#include "policies/model/resource_types.h"

// Resource types, the sizes of requests, and over-allocation.
namespace heddle::keys {

inline constexpr std::string_view kTypePrefix = "yarn.resource-types.";
inline constexpr std::string_view kForDeclaredType =
    "it is for a custom type that yarn.resource-types declares";
inline constexpr std::string_view kForFair = "it is for the FairScheduler";

inline constexpr Section kResourcesSection{.name = "resources"};
inline constexpr ListKey kResourceTypes{.name = kResourceTypesKeyName,
                                        .meaning = "Custom types, such as `yarn.io/gpu`"};
inline constexpr TextKey kTypeUnits{
    .name = "yarn.resource-types.*.units",
    .if_unused = kForDeclaredType,
    .meaning = "`p`, `n`, `u`, `m`, `k`, `M`, `G`, `T`, `P`, `Ki`, `Mi`, `Gi`, `Ti` or `Pi`"};
inline constexpr IntegerKey kMinimumAllocationMb{
    .name = "yarn.scheduler.minimum-allocation-mb",
    .by_default = 1024,
    .range = {.least = 0},
    .meaning = "A smaller request is raised. The CapacityScheduler rounds up to a multiple"};
inline constexpr IntegerKey kMinimumAllocationVcores{
    .name = "yarn.scheduler.minimum-allocation-vcores",
    .by_default = 1,
    .range = {.least = 0},
    .meaning = "The same for vcores"};
inline constexpr IntegerKey kMaximumAllocationMb{
    .name = "yarn.scheduler.maximum-allocation-mb",
    .by_default = 8192,
    .range = {.least = 0},
    .meaning = "A larger request is refused; any other waits"};
inline constexpr IntegerKey kMaximumAllocationVcores{
    .name = "yarn.scheduler.maximum-allocation-vcores",
    .by_default = 4,
    .range = {.least = 0},
    .meaning = "The same for vcores"};
inline constexpr IntegerKey kIncrementAllocationMb{
    .name = "yarn.scheduler.increment-allocation-mb",
    .by_default = 1024,
    .range = {.least = 0},
    .if_unused = kForFair,
    .meaning = "The FairScheduler rounds up to a multiple"};
inline constexpr IntegerKey kIncrementAllocationVcores{
    .name = "yarn.scheduler.increment-allocation-vcores",
    .by_default = 1,
    .range = {.least = 0},
    .if_unused = kForFair,
    .meaning = "The same for vcores"};
inline constexpr TextKey kTypeMinimumAllocation{
    .name = "yarn.resource-types.*.minimum-allocation",
    .default_text = "0",
    .if_unused = kForDeclaredType,
    .meaning = "The minimum for any type. It wins over the keys for memory and vcores"};
inline constexpr TextKey kTypeMaximumAllocation{.name = "yarn.resource-types.*.maximum-allocation",
                                                .default_text = "no limit",
                                                .if_unused = kForDeclaredType,
                                                .meaning = "The maximum, in the same way"};
inline constexpr TextKey kTypeIncrementAllocation{
    .name = "yarn.resource-types.*.increment-allocation",
    .default_text = "1",
    .if_unused = "it is for the FairScheduler and a declared type",
    .meaning = "The increment, in the same way"};

inline constexpr Range kUtilizationRange{.least = -1, .most = 0.95, .clamp = Clamp::both};

inline constexpr Section kOverAllocationSection{.name = "over-allocation"};
inline constexpr DecimalKey kUtilizationThreshold{
    .name = "yarn.nodemanager.overallocation.general-utilization-threshold",
    .by_default = 0,
    .range = kUtilizationRange,
    .meaning =
        "Above 0, a full node whose use is below this fraction takes opportunistic containers"};
inline constexpr DecimalKey kMemoryUtilizationThreshold{
    .name = "yarn.nodemanager.overallocation.memory-utilization-threshold",
    .default_text = "the general one",
    .range = kUtilizationRange,
    .meaning = "The same for memory. At 0 it turns over-allocation off"};
inline constexpr DecimalKey kCpuUtilizationThreshold{
    .name = "yarn.nodemanager.overallocation.cpu-utilization-threshold",
    .default_text = "the general one",
    .range = kUtilizationRange,
    .meaning = "The same for CPU. At 0 it turns over-allocation off"};
inline constexpr DecimalKey kOverAllocationPerNode{
    .name = "heddle.overallocation.most-per-node",
    .by_default = 4,
    .range = {.least = 0, .most = 100},
    .meaning = "What a node's opportunistic containers may hold, as a multiple of its size"};
inline constexpr ListKey kOpportunisticTypes{
    .name = "heddle.overallocation.application-types",
    .by_default = "SPARK",
    .form = Form::phrases,
    .empty_list = EmptyList::empty_value,
    .meaning =
        "Types of applications with a master that may get opportunistic containers which they did "
        "not ask for. Empty means none. Others opt in with the tag `heddle.opportunistic=true`"};
inline constexpr FlagKey kQueueOpportunistic{
    .name = "heddle.queue.*.opportunistic",
    .by_default = true,
    .if_unused = "it needs the full path of a declared queue",
    .meaning = "False, with a declared queue's full path, opts it out. It is inherited"};

}  // namespace heddle::keys
