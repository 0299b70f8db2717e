#pragma once

#include <span>
#include <vector>

#include "policies/model/queue_plan.h"
#include "policies/shares/capacity.h"

// One step of compute_fair_shares(): how a parent's share is divided among its active children.
namespace heddle {

// All that a child's share depends on. Siblings with equal terms have equal shares.
struct ShareTerms {
  int64_t weight = 0;
  QueueCapacity effective;
  QueueCapacity own;  // Before an ancestor's maximum has cut them down.

  bool operator<(const ShareTerms& other) const;
};
ShareTerms share_terms(const QueueSpec& queue, const QueueCapacity& capacity,
                       const Resources& partition_size);

struct EqualSiblings {
  ShareTerms terms;
  int64_t count = 1;
};
// The share of each member of each group.
std::vector<Resources> divide_fair_share(const QueueSpec& parent, const Resources& share,
                                         const Resources& maximum,
                                         std::span<const EqualSiblings> groups);

}  // namespace heddle
