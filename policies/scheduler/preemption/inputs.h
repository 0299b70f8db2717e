#pragma once

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/ledger/accounts.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/limits/capacities.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/placement/node_chooser.h"
#include "policies/scheduler/queues/queues.h"
#include "policies/scheduler/reservations/reservations.h"

namespace heddle::engine {

// What preemption reads while it plans. It changes nothing until it commits, except through a
// Trial.
struct PreemptionInputs {
  const Queues& queues;
  const Accounts& accounts;
  const Ledger& ledger;
  const Asks& asks;
  const NodeChooser& chooser;
  const Capacities& capacities;
  const Reservations& reservations;
  const Time& now;

  const QueueAccount& account_at(size_t position, const Partition& partition) const {
    return *accounts.find(*queues.all()[position], partition.guaranteed());
  }
};

}  // namespace heddle::engine
