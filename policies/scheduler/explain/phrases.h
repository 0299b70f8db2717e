#pragma once

#include <string>

#include "policies/scheduler/ledger/cluster.h"

// The pieces of the sentences that the scheduler gives as its reasons.
namespace heddle::engine {

inline constexpr std::string_view kRecoveryWaitKey = "heddle.manager.recovery-wait-ms";

// The first type of which `room` has too little, or kMaxResourceTypes.
inline size_t first_lacking(const Resources& need, const Resources& room) {
  const Resources lack = shortfall(need, room);
  size_t type = 0;
  while (type < kMaxResourceTypes && lack[type] == 0) ++type;
  return type;
}

// "1 node", "3 nodes"
std::string counted(int64_t count, std::string_view noun);
// "4 GiB, 2 vcores". Leaves out a type whose amount is 0, and vcores if the calculator ignores
// them, unless `beside`, the amount that this is compared with, has that type.
std::string amounts(const Cluster& cluster, const Resources& resources,
                    const Resources& beside = {});
// "4 GiB", "2 vcores", "1 yarn.io/gpu"
std::string amount(const Cluster& cluster, const Resources& resources, size_t type);
// "0.25"
std::string decimal(Fraction fraction);
// "1.5 s". Never negative.
std::string time_left(Time until, Time now);
// " under label gpu", or nothing.
std::string under_label(const Partition& partition);

// Names the setting from which the queue has a value, be it its own, a template's or a default: a
// CapacityScheduler key with that ending, or a FairScheduler element of that name.
std::string queue_key(const Cluster& cluster, const Queue& queue, std::string_view capacity_ending,
                      std::string_view fair_element);
// "accessible-node-labels.gpu.ENDING", or the ending alone.
std::string labelled(const Partition& partition, std::string_view ending);

// The queue from which `queue` inherits a setting: the highest of an unbroken line of ancestors
// that all satisfy `have`, or else `queue` itself.
template <class Have>
const Queue& source_of(const Cluster& cluster, const Queue& queue, Have have) {
  const Queue* source = &queue;
  while (source->parent != nullptr && have(cluster.spec(*source->parent))) source = source->parent;
  return *source;
}

}  // namespace heddle::engine
