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
// "4 GiB, 2 vcores"; vcores are left out where the calculator ignores them. So is a type of which
// there is none, unless `beside` has it.
std::string amounts(const Cluster& cluster, const Resources& resources,
                    const Resources& beside = {});
// "4 GiB", "2 vcores", "1 yarn.io/gpu"
std::string amount(const Cluster& cluster, const Resources& resources, size_t type);
// "0.25"
std::string decimal(Fraction fraction);
// "1.5 s", and never less than none.
std::string time_left(Time until, Time now);
// " under label gpu", or nothing.
std::string under_label(const Partition& partition);

// The key of that ending, or the element of that name, from which the queue has its value: its own,
// a template's or a default.
std::string queue_key(const Cluster& cluster, const Queue& queue, std::string_view capacity_ending,
                      std::string_view fair_element);
// "accessible-node-labels.gpu.ENDING", or the ending alone.
std::string labelled(const Partition& partition, std::string_view ending);

// The queue that hands a term down to this one: the highest in a line of which all `have` it.
template <class Have>
const Queue& source_of(const Cluster& cluster, const Queue& queue, Have have) {
  const Queue* source = &queue;
  while (source->parent != nullptr && have(cluster.spec(*source->parent))) source = source->parent;
  return *source;
}

}  // namespace heddle::engine
