#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "policies/model/queue_plan.h"

// How many applications, running and waiting together, the cluster, a queue and a user may have.
namespace heddle {

struct ApplicationCaps {
  int64_t queue = 0;
  int64_t user = 0;
};
using PartitionSizes = std::map<std::string, Resources, std::less<>>;

// By position in `tree`.
std::vector<ApplicationCaps> compute_application_caps(const QueuePlan& plan, const QueueTree& tree,
                                                      const PartitionSizes& sizes);
int64_t cluster_application_cap(const QueuePlan& plan);

// What a leaf has already.
struct ApplicationCounts {
  std::string_view queue;
  int64_t in_queue = 0;
  std::string_view user;
  int64_t of_user = 0;
};

// Each throws InputError if one more application would pass a cap.
void require_room_in_cluster(const QueuePlan& plan, int64_t applications);
void require_room_in_queue(const ApplicationCaps& caps, const ApplicationCounts& counts);

}  // namespace heddle
