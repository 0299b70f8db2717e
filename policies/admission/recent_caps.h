#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "policies/admission/application_caps.h"
#include "policies/model/queue_plan.h"

namespace heddle {

// The application caps of a tree whose dynamic queues come and go. They are recomputed once one
// queue in 64 has done so, which in a small tree is after every change. Until then a new queue has
// the caps of its twin.
class RecentCaps {
 public:
  ApplicationCaps of(const QueuePlan& plan, const QueueTree& tree, const PartitionSizes& sizes,
                     size_t position);
  // Call for each queue that leaves the tree.
  void note_removal(const std::string& path);
  // Call when the plan or the sizes have changed.
  void clear() { by_path_.clear(); }

 private:
  absl::flat_hash_map<std::string, ApplicationCaps> by_path_;
  size_t queues_ = 0;    // When the caps were computed.
  size_t removals_ = 0;  // Since then.
};

}  // namespace heddle
