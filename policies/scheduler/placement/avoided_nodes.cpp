#include "policies/scheduler/placement/avoided_nodes.h"

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/ledger/nodes.h"
#include "policies/scheduler/placement/placement.h"

namespace heddle::engine {
namespace {

constexpr Duration kAvoidanceWait = std::chrono::minutes(10);

std::vector<NodeId> nodes_to_avoid(const Cluster& cluster, const Demand& demand) {
  std::vector<NodeId> listed;
  for (const std::string& name : demand.ask.avoided_nodes) {
    const Node* node = find_node(cluster, name);
    if (node != nullptr && could_take(demand, *node)) listed.push_back(node->id);
  }
  std::vector<NodeId> sorted = listed;
  std::ranges::sort(sorted);
  if (!listed.empty() && !could_take_elsewhere(demand, sorted)) std::erase(sorted, listed.back());
  return sorted;
}

// Then it is its own application that keeps it waiting, and that will make room.
bool runs_tasks_elsewhere(const Demand& demand) {
  return std::ranges::any_of(demand.application->containers, [&](const Allocation* container) {
    return !container->master && !is_avoided(demand, *container->node) &&
           could_take(demand, *container->node);
  });
}

}  // namespace

void note_avoided_nodes(Cluster& cluster, Demand& demand, Time now) {
  if (demand.ask.avoided_nodes.empty()) return forget_avoidance(cluster, demand);
  if (!demand.avoidance) {
    demand.avoidance = std::make_unique<Avoidance>();
    cluster.avoiders.emplace(demand.sequence, &demand);
    restart_avoidance(cluster, demand, now);
  }
  cluster.avoiders_to_judge.insert(demand.sequence);
}

void keep_off_until(Cluster& cluster, Demand& demand, std::optional<Time> until) {
  if (const std::optional<Time> before = std::exchange(demand.avoidance->until, until)) {
    cluster.avoidance_ends.erase({*before, demand.sequence});
  }
  if (until && *until != Time::max()) cluster.avoidance_ends.emplace(*until, demand.sequence);
}

void restart_avoidance(Cluster& cluster, Demand& demand, Time now) {
  keep_off_until(cluster, demand, now + kAvoidanceWait);
}

void forget_avoidance(Cluster& cluster, Demand& demand) {
  if (!demand.avoidance) return;
  keep_off_until(cluster, demand, std::nullopt);
  cluster.avoiders.erase(demand.sequence);
  cluster.avoiders_to_judge.erase(demand.sequence);
  demand.avoidance.reset();
}

void note_own_task_ended(Cluster& cluster, Application& application) {
  application.waits_for_own_tasks = false;
  for (const auto& [id, demand] : application.demands) review_avoidance_soon(cluster, *demand);
}

void review_avoidances(Cluster& cluster) {
  if (std::exchange(cluster.avoidances_stale, false)) {
    for (const auto& [sequence, demand] : cluster.avoiders) {
      cluster.avoiders_to_judge.insert(sequence);
    }
  }
  while (!cluster.avoiders_to_judge.empty()) {
    const uint64_t sequence = *cluster.avoiders_to_judge.begin();
    Demand& demand = *cluster.avoiders.at(sequence);
    std::vector<NodeId> nodes = nodes_to_avoid(cluster, demand);
    if (nodes != demand.avoidance->nodes) {
      demand.avoidance->nodes = std::move(nodes);
      reconsider_nodes(cluster, demand);
    }
    if (demand.avoidance->until == Time::max()) restart_avoidance(cluster, demand, cluster.now);
    cluster.avoiders_to_judge.erase(sequence);
  }
}

void end_avoidances_due(Cluster& cluster) {
  while (!cluster.avoidance_ends.empty() && cluster.avoidance_ends.begin()->first <= cluster.now) {
    Demand& demand = *cluster.avoiders.at(cluster.avoidance_ends.begin()->second);
    if (runs_tasks_elsewhere(demand)) {
      keep_off_until(cluster, demand, Time::max());
      demand.application->waits_for_own_tasks = true;
    } else {
      keep_off_until(cluster, demand, std::nullopt);
      reconsider_nodes(cluster, demand);
    }
  }
}

}  // namespace heddle::engine
