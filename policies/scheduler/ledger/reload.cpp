#include "policies/scheduler/ledger/reload.h"

#include "policies/admission/removed_queues.h"
#include "policies/model/dynamic_queues.h"
#include "policies/scheduler/asks/parked_asks.h"
#include "policies/scheduler/ledger/applications.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/ledger/nodes.h"
#include "policies/scheduler/ledger/queues.h"
#include "policies/scheduler/placement/reservations.h"

namespace heddle::engine {
namespace {

std::vector<Application*> by_seniority(const Cluster& cluster) {
  std::vector<Application*> applications;
  for (const auto& [id, application] : cluster.applications) {
    applications.push_back(application.get());
  }
  std::ranges::sort(applications, {}, &Application::seniority);
  return applications;
}

// Claims stay while preemption does, so that a reload gives no victim a second notice. The other
// reservations come back as soon as they are needed.
std::vector<Reservation*> keep_claims(Cluster& cluster, const QueuePlan& plan) {
  const bool preempts = plan.preemption.enabled && !plan.preemption.observe_only &&
                        plan.dialect == cluster.plan->dialect;
  std::vector<Reservation*> all;
  for (const auto& [sequence, reservation] : cluster.reservations) all.push_back(reservation.get());
  std::vector<Reservation*> kept;
  for (Reservation* reservation : all) {
    if (preempts && reservation->grounds) {
      kept.push_back(reservation);
    } else {
      cancel(cluster, *reservation);
    }
  }
  for (Reservation* claim : kept) suspend(cluster, *claim);
  return kept;
}

void dismantle(Cluster& cluster, const std::vector<Application*>& applications) {
  wake_all(cluster);
  for (Application* application : applications) {
    for (Allocation* container : application->containers) discharge(cluster, *container);
  }
  for (Application* application : applications) {
    for (const auto& [id, demand] : application->demands) {
      demand->bids.clear();
      demand->ready = false;
    }
    application->accounts = {};
    application->turnstile = nullptr;
    application->masters_waiting = 0;
    application->counted = Application::Counted::nowhere;
  }
  cluster.relieved_queues.clear();
  cluster.user_reviews.clear();
  cluster.master_reviews.clear();
  cluster.master_watchers.clear();
  cluster.changed_queues.clear();
  cluster.admission_candidates.clear();
  cluster.queues.clear();
  cluster.people.clear();
  for (const auto& partition : cluster.partitions) {
    partition->shapes = {};
    partition->by_opportunistic_room = {};
    partition->shared = false;
    for (Lane& lane : partition->lanes) lane.root = nullptr;
  }
}

QueueTree next_tree(const Cluster& cluster, const QueuePlan& plan, std::string_view reopened) {
  QueueTree tree = plan.tree;
  if (!cluster.plan) return tree;
  if (!reopened.empty()) ensure_leaf(plan, tree, reopened);
  std::map<std::string, size_t> occupied;
  for (const auto& queue : cluster.queues) {
    if (queue->applications.empty()) continue;
    occupied.emplace(queue->applications.begin()->second->spec.queue, queue->position);
  }
  keep_removed_queues({*cluster.plan, cluster.tree, partition_sizes(cluster)}, occupied, plan,
                      tree);
  return tree;
}

void rebuild_under(Cluster& cluster, std::shared_ptr<const QueuePlan> plan,
                   std::string_view reopened) {
  QueueTree tree = next_tree(cluster, *plan, reopened);
  const std::vector<Application*> applications = by_seniority(cluster);
  const std::vector<Reservation*> claims =
      cluster.plan ? keep_claims(cluster, *plan) : std::vector<Reservation*>{};
  dismantle(cluster, applications);

  const QueueTree before = std::exchange(cluster.tree, std::move(tree));
  cluster.plan = std::move(plan);
  partition_named(cluster, "");
  for (const std::string& label : cluster.plan->placement.shared_labels) {
    partition_named(cluster, label).shared = !label.empty();
  }
  adopt_new_queues(cluster);
  ++cluster.changes;
  for (Application* application : applications) reenter(cluster, *application);
  for (Reservation* claim : claims) resume(cluster, *claim);
  for (const QueueSpec& queue : before) {
    if (queue.dynamic && queue.leaf && !cluster.tree.find(queue.path)) {
      remove_if_drained(cluster, leaf_for(cluster, queue.path));
    }
  }
  for (const QueueSpec& queue : before) {
    if (!cluster.tree.find(queue.path)) cluster.removed_queues.insert(queue.path);
  }
  for (const auto& partition : cluster.partitions) index_partition(cluster, *partition);
  // In an order that owes nothing to the past, so that a copy of the cluster decides alike.
  cluster.grown_nodes.clear();
  for (const auto& node : cluster.nodes) {
    if (node) cluster.grown_nodes.add(*node);
  }
}

}  // namespace

void apply_plan(Cluster& cluster, std::shared_ptr<const QueuePlan> plan) {
  rebuild_under(cluster, std::move(plan), "");
}

void reopen_queue(Cluster& cluster, std::string_view path) {
  if (cluster.tree.size() > cluster.plan->tree.size() &&
      is_created_anew(*cluster.plan, cluster.tree, path)) {
    rebuild_under(cluster, cluster.plan, path);
  }
}

}  // namespace heddle::engine
