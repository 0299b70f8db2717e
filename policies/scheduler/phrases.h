#pragma once

#include <string>

#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/queues/queue.h"

// The pieces of the sentences that the scheduler gives as its reasons.
namespace heddle::engine {

// "1 node", "3 nodes"
std::string counted(int64_t count, std::string_view noun);
// "4 GiB, 2 vcores". Leaves out a type whose amount is 0, and vcores if the calculator ignores
// them, unless `beside`, the amount that this is compared with, has that type.
std::string amounts(const QueuePlan& plan, const Resources& resources,
                    const Resources& beside = {});
// "4 GiB", "2 vcores", "1 yarn.io/gpu"
std::string amount(const QueuePlan& plan, const Resources& resources, size_t type);
// "0.25"
std::string decimal(Fraction fraction);
// "1.5 s". Never negative.
std::string time_left(Time until, Time now);
// " under label gpu", or nothing.
std::string under_label(const Partition& partition);

// Names the setting from which the queue has a value, be it its own, a template's or a default: a
// CapacityScheduler key with that ending, or a FairScheduler element of that name.
std::string queue_key(const Queue& queue, std::string_view capacity_ending,
                      std::string_view fair_element);
// "accessible-node-labels.gpu.ENDING", or the ending alone.
std::string labelled(const Partition& partition, std::string_view ending);

// The queue from which `queue` inherits a setting: the highest of an unbroken line of ancestors
// that all satisfy `have`, or else `queue` itself.
template <class Have>
const Queue& source_of(const Queue& queue, Have have) {
  const Queue* source = &queue;
  while (source->parent != nullptr && have(source->parent->spec())) source = source->parent;
  return *source;
}

}  // namespace heddle::engine
