#include "policies/scheduler/ledger/moves.h"

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/ledger/applications.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/ledger/queues.h"
#include "policies/scheduler/limits/master_limits.h"
#include "policies/scheduler/limits/queue_limits.h"
#include "policies/scheduler/limits/running_limits.h"
#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/ordering/ordering.h"
#include "policies/scheduler/placement/reservations.h"

namespace heddle::engine {
namespace {

// Room kept on a node can follow. Claims, room under a maximum and a master's admission were the
// old queue's to give.
std::vector<Reservation*> pack_reservations(Cluster& cluster, const Application& application) {
  std::vector<Reservation*> kept;
  for (const auto& [id, demand] : application.demands) {
    for (Reservation* reservation : std::vector(demand->reservations)) {
      if (reservation->node == nullptr || reservation->grounds || demand->ask.master) {
        cancel(cluster, *reservation);
      } else {
        kept.push_back(reservation);
      }
    }
  }
  for (Reservation* reservation : kept) suspend(cluster, *reservation);
  return kept;
}

// A reservation is a grant to come, so the new queue's limits bind it.
void unpack_reservation(Cluster& cluster, Reservation& reservation) {
  const Demand& demand = *reservation.demand;
  const TenantAccount& user = demand.bid().account->tenant();
  const bool is_refused = refusing_queue(user.leaf(), demand.need) != nullptr ||
                          is_over_limit(cluster, user, user.committed());
  resume(cluster, reservation);
  if (is_refused) cancel(cluster, reservation);
}

}  // namespace

void move_application(Cluster& cluster, Application& application, const std::string& queue) {
  Queue& before = *application.leaf;
  application.spec.queue = queue;
  if (&leaf_for(cluster, queue) == &before) return;
  refresh_capacities(cluster);
  const std::vector<Reservation*> reservations = pack_reservations(cluster, application);
  for (const auto& [id, demand] : application.demands) leave_lanes(cluster, *demand);
  for (Allocation* container : application.containers) discharge(cluster, *container);
  leave_turnstiles(cluster, application);
  leave_queue(cluster, application);
  reenter(cluster, application);
  for (Reservation* reservation : reservations) unpack_reservation(cluster, *reservation);
  revive(cluster, *application.leaf);
  remove_if_drained(cluster, before);
}

void set_priority(Cluster& cluster, Application& application, int32_t priority) {
  if (std::exchange(application.spec.priority, priority) == priority) return;
  // Every line that it stands in is kept by seniority.
  const bool waits = application.phase == Application::Phase::waiting;
  if (waits) leave_turnstiles(cluster, application);
  for (const auto& [id, demand] : application.demands) {
    if (demand->ask.master) dequeue_master(cluster, *demand);
  }
  application.leaf->applications.erase(application.seniority);
  application.seniority.negated_priority = -int64_t{priority};
  application.leaf->applications.emplace(application.seniority, &application);
  for (const auto& [id, demand] : application.demands) {
    if (demand->ask.master && !waits) enqueue_master(cluster, *demand);
  }
  if (waits) seek_admission(cluster, application);
  application.accounts.for_each([&](Account& account) { reorder(cluster, account); });
  ++cluster.changes;
}

}  // namespace heddle::engine
