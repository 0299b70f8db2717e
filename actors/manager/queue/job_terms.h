#pragma once

#include "actors/manager/environment.h"
#include "messages/internal/manager.capnp.h"
#include "policies/admission/admission.h"

namespace heddle {

inline constexpr size_t kMostRetries = 100;
inline constexpr size_t kMostShipmentBytes = size_t{16} << 20;
inline constexpr size_t kMostProgramBytes = size_t{2} << 20;  // Arguments and environment.
inline constexpr size_t kMostNameBytes = 1024;

// Checks a submitted job against the limits and its queue, and writes the record and the job that
// the application starts from. Throws InputError.
void settle_job_terms(const Environment& environment, const QueuePlan& plan, const QueueSpec& leaf,
                      wire::Admit::Reader admit, Time now, wire::Admitted::Builder out);

// Validate a request against its queue, and return the size or label to grant. Both throw Refused.
NamedResources settle_size(const QueuePlan& plan, const QueueSpec& leaf,
                           capnp::List<wire::Amount>::Reader asked,
                           const std::optional<Resources>& largest_node, Asker asker);
std::string settle_label(const QueuePlan& plan, const QueueSpec& leaf,
                         const std::optional<std::string>& asked);

// The maximum allocation to tell Hadoop's clients, capped because they keep it in 32 bits.
NamedResources stated_maximum(const QueuePlan& plan, const QueueSpec& queue,
                              const std::optional<Resources>& largest_node);

}  // namespace heddle
