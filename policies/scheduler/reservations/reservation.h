#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/limits/queue_maximum.h"
#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/preemption_cause.h"
#include "policies/scheduler/structures/table.h"

// The record that Reservations owns, and the limits on granting it.

namespace heddle::engine {

// Room kept for one container of an ask. With a cause it is a claim, which preemption is clearing.
struct Reservation {
  Key key;
  uint64_t sequence = 0;
  const PendingAsk* ask = nullptr;
  const Node* node = nullptr;
  const QueueAccount* queue = nullptr;  // Set while it waits for room under that queue's maximum.
  Duration patience{};                  // How long it may go without progress before it lapses.
  double least_shortfall = 0;
  Time progressed;
  Time review_at;

  std::optional<PreemptionCause> cause;
  std::vector<const Allocation*> victims;
  std::string note;  // For the victims' notices, if ideal shares or a parent's share decided it.
  // False: it relies on the room that other claims' victims leave over.
  bool named_victims = false;
  // Its victims' queues may end below their floors, by less than one container.
  bool below_floors = false;

  bool is_claim() const { return cause.has_value(); }
};

inline std::optional<MaximumRefusal> maximum_refusal(const Reservation& reservation) {
  return maximum_refusal_of_reserved(reservation.ask->leaf(), reservation.ask->need,
                                     reservation.is_claim());
}

// The user's limit was checked when the room was reserved. But a claim may have been due only
// because others of its user's containers are leaving, and then it waits for them.
inline std::optional<UserRefusal> user_refusal(const Reservation& reservation) {
  const UserAccount& user = reservation.ask->user();
  if (!reservation.is_claim() || user.leaving.is_zero()) return std::nullopt;
  return user_refusal(user, user.used);
}

}  // namespace heddle::engine
