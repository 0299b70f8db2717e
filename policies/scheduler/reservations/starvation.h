#pragma once

#include <array>

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/asks/parked_asks.h"
#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/ledger/accounts.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/limits/running_limits.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/nodes/nodes.h"
#include "policies/scheduler/placement/node_filter.h"
#include "policies/scheduler/reservations/lasting_containers.h"
#include "policies/scheduler/reservations/reservations.h"
#include "policies/scheduler/structures/table.h"

namespace heddle::engine {

// An ask that is about to be granted, or a container that is about to be promoted.
struct Overtaker {
  const ApplicationAccount& account;
  const Resources& need;
  Time since;                       // When it was asked for, or started opportunistically.
  const AskEntry* entry = nullptr;  // Null for a promotion.
};

// Whether `waiting` has the better right to the room.
bool goes_before(const AskEntry& waiting, const Overtaker& overtaker);

// Keeps small containers from starving a large one. Room is reserved only at the moment when an ask
// is about to take what another lacks that is earlier in the order, or has waited too long. It is
// never reserved behind lasting containers, and reservations keep only a part of any room.
class Starvation {
 public:
  Starvation(const Nodes& nodes, Accounts& accounts, const Ledger& ledger, ParkedAsks& parked,
             const NodeFilter& filter, const RunningLimits& running_limits,
             LastingContainers& lasting, Reservations& reservations, const Time& now)
      : nodes_(nodes),
        accounts_(accounts),
        ledger_(ledger),
        parked_(parked),
        filter_(filter),
        running_limits_(running_limits),
        lasting_(lasting),
        reservations_(reservations),
        now_(now) {}

  // Call before the overtaker gets the node's room. If that would delay a larger ask with the
  // better right, reserves room for that ask, under a queue's maximum or on the node. True if
  // anything changed, so that the caller must choose again.
  bool protect_overtaken(const Overtaker& overtaker, const Node& node);

 private:
  template <class Suits>
  class FirstOvertaken;
  // How many more asks the search for overdue ones may look at, in the second since `renewed_at`.
  struct Looks {
    int64_t left = 0;
    Time renewed_at;
  };

  bool protect_in_queue(const Overtaker& overtaker, const QueueAccount& queue);
  bool protect_on_node(const Overtaker& overtaker, const Node& node);
  bool is_overdue(const PendingAsk& ask) const;
  bool takes_idle_room(const Overtaker& overtaker, const AskEntry& waiting) const;
  bool is_starved_by(const AskEntry& waiting, const Overtaker& overtaker) const;
  bool can_outwait_masters(const PendingAsk& ask, const Node& node) const;

  const Nodes& nodes_;
  Accounts& accounts_;
  const Ledger& ledger_;
  ParkedAsks& parked_;
  const NodeFilter& filter_;
  const RunningLimits& running_limits_;
  LastingContainers& lasting_;
  Reservations& reservations_;
  const Time& now_;
  SideTable<std::array<Looks, 2>> looks_;  // By partition. The second is for odd sizes.
};

}  // namespace heddle::engine
