#pragma once

#include "policies/model/queue_plan.h"

namespace heddle {

// Among a queue's partitions, the settings for every label that has none of its own.
inline const std::string kAnyLabel = "*";

// Null if the queue can hold nothing in that partition. The FairScheduler has no labels, so its
// settings apply in every partition.
inline const PartitionSettings* find_partition_settings(Dialect dialect, const QueueSpec& queue,
                                                        std::string_view label) {
  auto found = queue.partitions.find(dialect == Dialect::fair || !queue.parent ? "" : label);
  if (found == queue.partitions.end()) found = queue.partitions.find(kAnyLabel);
  return found == queue.partitions.end() ? nullptr : &found->second;
}

}  // namespace heddle
