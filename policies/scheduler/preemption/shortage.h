#pragma once

#include <absl/container/inlined_vector.h>

#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/placement/trial.h"
#include "policies/scheduler/reservations/reservation.h"
#include "policies/scheduler/reservations/reservations.h"

// What an ask lacks, and what a victim's queues can spare. Both are judged as things will be once
// all victims so far have gone, and all claims so far are granted.

namespace heddle::engine {

inline Resources room_to_come(const Node& node) {
  return node.unallocated() + node.leaving - node.claimed;
}

// What one more container of an ask would lack, on a node and under its limits.
class Shortage {
 public:
  Shortage(const PendingAsk& ask, const Node& node);
  // For an existing claim, which is already in the totals.
  static Shortage of(const Reservation& claim, const Reservations& reservations,
                     const Trial& within);

  bool any() const { return on_node() || !in_queues_.empty() || user_ != nullptr; }
  bool on_node() const { return !on_node_.is_zero(); }
  bool is_eased_by(const Allocation& container) const;

 private:
  const Node* node_;
  Resources on_node_;
  absl::InlinedVector<std::pair<const Account*, Resources>, 1> in_queues_;
  const Account* user_ = nullptr;
};

// Whether losing the container leaves its queues at or above their floors, up to the ancestor that
// it shares with the ask.
bool leaves_floors_intact(const Allocation& container, const PendingAsk& ask);
// A weaker test: whether those queues are above their floors before they lose the container.
bool stands_above_floors(const Allocation& container, const PendingAsk& ask);
// Whichever of those tests the claim was made under, for a claim that exists already.
bool floors_allow(const Allocation& container, const Reservation& claim,
                  const Reservations& reservations);

}  // namespace heddle::engine
