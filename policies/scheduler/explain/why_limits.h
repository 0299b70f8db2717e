#pragma once

#include "policies/scheduler/limits/master_limits.h"

// A limit that holds an application back, in words: the figure that binds, what set it, and what is
// held against it. The caller ends each sentence.
namespace heddle::engine {

std::string describe_turnstile(const Cluster& cluster, const Application& application);
std::string describe_master_limit(const Cluster& cluster, const Demand& master,
                                  const MasterRefusal& refusal);
// A whole sentence on what would let in a master that waits for the sake of room for tasks.
std::string describe_end_of_crowding(const Cluster& cluster, const Demand& master,
                                     const MasterRefusal& refusal, Time now);
// The user must be over its limit with that holding.
std::string describe_user_limit(const Cluster& cluster, const TenantAccount& user,
                                const Resources& holding);

// A maximum with no room for an ask, at the queue that sets it.
struct BindingMaximum {
  const QueueAccount* queue = nullptr;
  size_t type = kMemory;
};
// The lowest first.
std::vector<BindingMaximum> binding_maximums(const Demand& demand);
std::string describe_maximum(const Cluster& cluster, const Demand& demand,
                             const BindingMaximum& maximum);

// The part of the leaf's reach or fair share that its masters may hold.
std::optional<Fraction> master_share_of(const Cluster& cluster, const QueueAccount& leaf);

}  // namespace heddle::engine
