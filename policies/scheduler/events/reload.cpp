#include "policies/scheduler/events/reload.h"

#include "policies/admission/removed_queues.h"
#include "policies/model/dynamic_queues.h"
#include "policies/scheduler/ordering/ranks.h"
#include "policies/scheduler/queues/queue.h"
#include "policies/scheduler/reservations/reservation.h"

namespace heddle::engine {

void Reload::reopen_queue(std::string_view path) {
  if (queues_.tree().size() > queues_.plan().tree.size() &&
      is_created_anew(queues_.plan(), queues_.tree(), path)) {
    rebuild_under(queues_.shared_plan(), path);
  }
}

QueueTree Reload::next_tree(const QueuePlan& plan, std::string_view reopened) const {
  QueueTree tree = plan.tree;
  if (!reopened.empty()) ensure_leaf(plan, tree, reopened);
  std::map<std::string, size_t> occupied;
  for (const Queue* queue : queues_.all()) {
    if (!queue->applications.empty())
      occupied.emplace(queue->applications.begin()->second->spec.queue, queue->position);
  }
  keep_removed_queues({queues_.plan(), queues_.tree(), nodes_.partition_sizes()}, occupied, plan,
                      tree);
  return tree;
}

// Claims stay while preemption does, so that a reload gives no victim a second notice. The other
// reservations are cancelled, and come back as soon as they are needed.
Reservations::List Reload::suspend_claims(const QueuePlan& plan) {
  const bool preempts = plan.preemption.enabled && !plan.preemption.observe_only &&
                        plan.dialect == queues_.plan().dialect;
  Reservations::List kept;
  for (const auto& [sequence, reservation] : Reservations::BySequence(reservations_.all())) {
    if (preempts && reservation->is_claim()) {
      kept.push_back(reservation);
    } else {
      claims_.cancel(*reservation);
    }
  }
  for (const Reservation* claim : kept) reservations_.suspend(*claim);
  return kept;
}

void Reload::rebuild_under(std::shared_ptr<const QueuePlan> plan, std::string_view reopened) {
  QueueTree tree = next_tree(*plan, reopened);
  std::map<Seniority, std::pair<const Application*, bool>> applications;  // And whether admitted.
  std::map<uint64_t, std::string> dynamic_leaves;                         // In order of creation.
  for (const Queue* queue : queues_.all()) {
    if (queue->spec().dynamic && queue->spec().leaf)
      dynamic_leaves.emplace(queue->sequence, queue->spec().path);
    for (const auto& [seniority, application] : queue->applications) {
      applications[seniority] = {application, application->phase == Application::Phase::admitted};
    }
  }
  const Reservations::List claims = suspend_claims(*plan);
  for (const auto& [seniority, entry] : applications) ledger_.detach(*entry.first);
  asks_.detach_all();
  running_limits_.clear();
  accounts_.clear();

  queues_.replace_plan(std::move(plan), std::move(tree));
  nodes_.start_plan();
  for (const auto& [seniority, entry] : applications)
    applications_.attach(*entry.first, entry.second);
  for (const Reservation* claim : claims) reservations_.resume(*claim);
  // An idle dynamic leaf stays if the new plan can still create it.
  for (const auto& [sequence, path] : dynamic_leaves) {
    if (!queues_.tree().find(path)) applications_.remove_if_drained(queues_.leaf_for(path));
  }
  nodes_.finish_plan();
}

}  // namespace heddle::engine
