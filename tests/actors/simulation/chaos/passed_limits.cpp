#include "tests/actors/simulation/chaos/passed_limits.h"

#include <fmt/core.h>

#include "actors/manager/store/store_keys.h"
#include "messages/store/records.capnp.h"
#include "policies/scheduler/snapshot.h"
#include "policies/shares/capacity.h"

namespace heddle {
namespace {

// The guaranteed memory of every queue, with its maximum. The worlds have no labels.
class QueueUse {
 public:
  QueueUse(const SchedulerSnapshot& snapshot, const std::function<bool(ContainerId)>& counts)
      : tree_(snapshot.plan->tree) {
    for (QueueSpec queue : snapshot.added_queues) {
      queue.children.clear();
      tree_.add(std::move(queue));
    }
    Resources size;
    for (const auto& partition : snapshot.partitions) {
      for (const auto& node : partition.nodes) size += node.spec.capacity;
    }
    capacities_ = compute_capacities(*snapshot.plan, tree_, "", size);
    used_mb_.resize(tree_.size());
    for (const auto& application : snapshot.applications) {
      leaves_[application.spec.id] = tree_.find(application.spec.queue);
      for (const auto& holding : application.holdings) {
        if (holding.container.execution == ExecutionType::guaranteed &&
            counts(holding.container.id))
          add(application.spec.id, holding.container.size()[kMemory]);
      }
    }
  }

  void add(ApplicationId application, int64_t memory_mb) {
    for (auto at = leaves_[application]; at; at = tree_[*at].parent) used_mb_[*at] += memory_mb;
  }

  std::optional<std::string> breach_above(ApplicationId application) {
    for (auto at = leaves_[application]; at; at = tree_[*at].parent) {
      if (used_mb_[*at] <= capacities_[*at].maximum[kMemory]) continue;
      return fmt::format("a grant to {} leaves {} with {} MiB, and its maximum is {}",
                         to_string(application), tree_[*at].path, used_mb_[*at],
                         capacities_[*at].maximum[kMemory]);
    }
    return std::nullopt;
  }

 private:
  QueueTree tree_;
  std::vector<QueueCapacity> capacities_;
  std::vector<int64_t> used_mb_;
  std::map<ApplicationId, std::optional<size_t>> leaves_;
};

bool is_on_a_machine(SimulatedCluster& cluster, ContainerId id) {
  for (size_t node = 0; node < cluster.nodes().size(); ++node) {
    const auto& containers = cluster.machine(node).records().containers;
    if (const auto found = containers.find(id); found != containers.end())
      return !found->second.finished();
  }
  return false;
}

bool is_of_member(SimulatedCluster& cluster, size_t node, const ContainerRecord& container) {
  const auto stored =
      cluster.stored(store_keys::key(store_keys::kNodes, cluster.nodes()[node].name));
  return !stored.empty() &&
         stored[0].record<wire::NodeRecord>().as<wire::NodeRecord>().getGeneration() ==
             container.assignment.as<wire::Assignment>().getNodeGeneration();
}

}  // namespace

std::vector<ContainerRecord> find_unreported(SimulatedCluster& cluster, Scheduler& scheduler) {
  std::vector<ContainerRecord> unreported;
  for (size_t node = 0; node < cluster.nodes().size(); ++node) {
    for (const auto& [id, record] : cluster.machine(node).records().containers) {
      if (record.running() && id.epoch() < cluster.manager()->epoch().number &&
          !scheduler.find(id) && cluster.checker().is_live(record.application) &&
          is_of_member(cluster, node, record)) {
        unreported.push_back(record);
      }
    }
  }
  return unreported;
}

std::vector<std::string> find_passed_limits(SimulatedCluster& cluster, Scheduler& scheduler,
                                            const Decisions& decisions,
                                            std::span<const ContainerRecord> unreported, Time now) {
  const Manager& leader = *cluster.manager();
  std::vector<std::string> found;
  const Time started = time_from_micros(static_cast<int64_t>(leader.epoch().timestamp) * 1000);
  if (!decisions.preemptions.empty() && now < started + leader.options().recovery_wait) {
    found.push_back(
        fmt::format("there is preemption, and {} is not reported yet", unreported.front().name()));
  }
  // A stored container stands in the ledger even if it has ended on its late node.
  QueueUse use(scheduler.snapshot(now), [&](ContainerId id) {
    return id.epoch() == leader.epoch().number || is_on_a_machine(cluster, id);
  });
  for (const ContainerRecord& record : unreported) {
    if (!record.opportunistic()) use.add(record.application, record.size()[kMemory]);
  }
  std::vector<ContainerId> guaranteed = decisions.promotions;
  for (const Grant& grant : decisions.grants) {
    if (grant.execution == ExecutionType::guaranteed) guaranteed.push_back(grant.id);
  }
  for (const ContainerId id : guaranteed) {
    if (auto breach = use.breach_above(scheduler.find(id).value().application))
      found.push_back(std::move(*breach));
  }
  return found;
}

}  // namespace heddle
