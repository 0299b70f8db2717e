#pragma once

#include <optional>
#include <string_view>

#include "policies/model/queue_plan.h"

// How much of a leaf its applications' masters may hold. An absent result means no limit.
namespace heddle {

struct MasterLimitBasis {
  std::string_view label;
  Resources partition_size;
  Resources minimum;  // The leaf's effective capacities in that partition.
  Resources maximum;
  // The leaf's maximum, less what other queues' use keeps it from. On an idle cluster, the maximum.
  Resources reachable;
  Resources fair_share;  // FairScheduler only.
};

// The configured fraction of the leaf that its masters may hold.
std::optional<Fraction> master_share_in(const QueueSpec& leaf, std::string_view label);

// The same, if the operator has set it above one half, which relaxes the rules that keep room for
// tasks. A dynamic queue's default of 100% does not count, since nobody chose it.
std::optional<double> chosen_master_share(const QueuePlan& plan, const QueueSpec& leaf,
                                          std::string_view label);

std::optional<Resources> master_limit(const QueuePlan& plan, const QueueSpec& leaf,
                                      const MasterLimitBasis& basis);

// The limit on one user's masters, while `active_users` users have asks in the leaf.
std::optional<Resources> user_master_limit(const QueuePlan& plan, const QueueSpec& leaf,
                                           const MasterLimitBasis& basis, int64_t active_users,
                                           Fraction user_weight);

}  // namespace heddle
