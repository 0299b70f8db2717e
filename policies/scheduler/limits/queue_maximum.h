#pragma once

#include <optional>

#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/shares/measure.h"

// A queue's maximum. Accounts keeps the ceilings that these read.

namespace heddle::engine {

// The queue that has no room for a container, and the first type that it lacks.
struct MaximumRefusal {
  const QueueAccount* queue = nullptr;
  size_t type = kMemory;
};

// Names the lowest queue, from `from` up, that has no room for `need`. Absent if all have.
std::optional<MaximumRefusal> maximum_refusal(const QueueAccount& from, const Resources& need);
// The same for a container that has a reservation. Ordinary reservations do not count against it,
// and claims count only if it is not a claim itself.
std::optional<MaximumRefusal> maximum_refusal_of_reserved(const QueueAccount& leaf,
                                                          const Resources& need, bool is_claim);

// Room on a node implies room in its partition, unless another node has shrunk below what it runs,
// or the FairScheduler's root has a maximum. Names the root if it has none.
inline std::optional<MaximumRefusal> partition_refusal(const Account& account,
                                                       const Resources& need) {
  if (account.pool->kind != PoolKind::guaranteed) return std::nullopt;
  const QueueAccount& root = *account.root;
  const size_t type =
      first_lacking_by(need, [&](size_t each) { return root.maximum[each] - root.used[each]; });
  if (type == kMaxResourceTypes) return std::nullopt;
  return MaximumRefusal{&root, type};
}

}  // namespace heddle::engine
