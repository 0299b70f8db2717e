#pragma once

#include <memory>
#include <string_view>

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/events/application_updates.h"
#include "policies/scheduler/ledger/accounts.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/limits/running_limits.h"
#include "policies/scheduler/nodes/nodes.h"
#include "policies/scheduler/preemption/claims.h"
#include "policies/scheduler/queues/queues.h"
#include "policies/scheduler/reservations/reservations.h"

namespace heddle::engine {

// Puts a plan in force. All totals are made anew from the containers, asks and reservations, which
// stay, so a reload ends in the state that a restart would.
class Reload {
 public:
  Reload(Queues& queues, Nodes& nodes, Accounts& accounts, Ledger& ledger, Asks& asks,
         RunningLimits& running_limits, Reservations& reservations, Claims& claims,
         ApplicationUpdates& applications)
      : queues_(queues),
        nodes_(nodes),
        accounts_(accounts),
        ledger_(ledger),
        asks_(asks),
        running_limits_(running_limits),
        reservations_(reservations),
        claims_(claims),
        applications_(applications) {}

  void set_plan(std::shared_ptr<const QueuePlan> plan) { rebuild_under(std::move(plan), ""); }
  // Call before adding an application to the queue at `path`. If a removed queue is draining there,
  // and the plan allows a dynamic queue at that path, this makes it one.
  void reopen_queue(std::string_view path);

 private:
  QueueTree next_tree(const QueuePlan& plan, std::string_view reopened) const;
  Reservations::List suspend_claims(const QueuePlan& plan);
  void rebuild_under(std::shared_ptr<const QueuePlan> plan, std::string_view reopened);

  Queues& queues_;
  Nodes& nodes_;
  Accounts& accounts_;
  Ledger& ledger_;
  Asks& asks_;
  RunningLimits& running_limits_;
  Reservations& reservations_;
  Claims& claims_;
  ApplicationUpdates& applications_;
};

}  // namespace heddle::engine
