#pragma once

#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/ledger/accounts.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/pass/grants.h"
#include "policies/scheduler/pass/refused_nodes.h"
#include "policies/scheduler/placement/node_chooser.h"
#include "policies/scheduler/preemption/claims.h"
#include "policies/scheduler/reservations/reservation.h"
#include "policies/scheduler/reservations/reservations.h"

namespace heddle::engine {

// Grants the reservations that room has come free for.
class ReservedGrants {
 public:
  ReservedGrants(Accounts& accounts, const NodeChooser& chooser, Reservations& reservations,
                 Claims& claims, Grants& grants, RefusedNodes& refused)
      : accounts_(accounts),
        chooser_(chooser),
        reservations_(reservations),
        claims_(claims),
        grants_(grants),
        refused_(refused) {}

  // The node's own go first, and then those that wait elsewhere, while the budget lasts.
  void serve_on(const Node& node) {
    if (reservations_.all().empty()) return;
    while (grants_.has_budget() && (serve_own(node) || serve_from_elsewhere(node))) {
    }
  }
  void serve_under(const QueueAccount& queue);

 private:
  bool serve_own(const Node& node);
  bool serve_from_elsewhere(const Node& node);
  bool serve_or_give_up(const Reservation& reservation, const Node& node);
  bool passes_limits(const Reservation& reservation, const Node& node);

  Accounts& accounts_;
  const NodeChooser& chooser_;
  Reservations& reservations_;
  Claims& claims_;
  Grants& grants_;
  RefusedNodes& refused_;
};

}  // namespace heddle::engine
