#pragma once

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/limits/capacities.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/nodes/nodes.h"
#include "policies/scheduler/placement/node_chooser.h"
#include "policies/scheduler/preemption/claims.h"
#include "policies/scheduler/queues/queue.h"
#include "policies/scheduler/reservations/reservations.h"

namespace heddle::engine {

// Carries a change to an ask through the parts that it concerns. An ask never keeps a reservation
// beyond its count, or on a node that it may not use.
class AskUpdates {
 public:
  AskUpdates(Nodes& nodes, const Ledger& ledger, Asks& asks, const NodeChooser& chooser,
             Capacities& capacities, const Reservations& reservations, Claims& claims,
             const Time& now)
      : nodes_(nodes),
        ledger_(ledger),
        asks_(asks),
        chooser_(chooser),
        capacities_(capacities),
        reservations_(reservations),
        claims_(claims),
        now_(now) {}

  void set(const Application& application, const Ask& sent, Time now);
  void retire(const Application& application, AskId id);
  void withdraw_all(const Application& application);
  // Drops the asks that were reset, and not sent again.
  void drop_unconfirmed() {
    for (const PendingAsk* ask : asks_.take_unconfirmed()) lower(*ask, 0);
  }
  // Counts one container as granted on the node, and returns how long it has waited. Destroys the
  // ask if that was its last.
  Duration take_one(const PendingAsk& ask, const Node& node);
  // Follows a change in which nodes the ask may use, or prefers.
  void reconsider_nodes(const PendingAsk& ask);

  // Works out which nodes each ask can do without, once for all changes so far.
  void review_avoidances() {
    if (!asks_.avoidances().empty()) review_listed_avoidances();
  }
  void end_avoidances_due();

 private:
  void lower(const PendingAsk& ask, int64_t count);
  void keep_reservations(const PendingAsk& ask, int64_t most);
  void cancel_unusable_reservations(const PendingAsk& ask);
  void review_listed_avoidances();

  Nodes& nodes_;
  const Ledger& ledger_;
  Asks& asks_;
  const NodeChooser& chooser_;
  Capacities& capacities_;
  const Reservations& reservations_;
  Claims& claims_;
  const Time& now_;
};

}  // namespace heddle::engine
