#pragma once

#include "policies/scheduler/limits/master_limits.h"

// Describes a limit that holds an application back: its value, the setting behind it, and what is
// counted against it. The caller adds the full stop.
namespace heddle::engine {

std::string describe_turnstile(const Cluster& cluster, const Application& application);
std::string describe_master_limit(const Cluster& cluster, const Demand& master,
                                  const MasterRefusal& refusal);
// For a master held back to keep room for tasks: a whole sentence on what would let it start.
std::string describe_end_of_crowding(const Cluster& cluster, const Demand& master,
                                     const MasterRefusal& refusal, Time now);
// The user must be over its limit with that holding.
std::string describe_user_limit(const Cluster& cluster, const TenantAccount& user,
                                const Resources& holding);

// A queue maximum that has no room for an ask. `queue` is the one whose setting it is.
struct BindingMaximum {
  const QueueAccount* queue = nullptr;
  size_t type = kMemory;
};
// From the ask's leaf upward.
std::vector<BindingMaximum> binding_maximums(const Demand& demand);
std::string describe_maximum(const Cluster& cluster, const Demand& demand,
                             const BindingMaximum& maximum);

// The configured fraction of the leaf's resources that its masters may hold. Absent: no limit.
std::optional<Fraction> master_share_of(const Cluster& cluster, const QueueAccount& leaf);

}  // namespace heddle::engine
