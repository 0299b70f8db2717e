#include "policies/scheduler/placement/over_allocation.h"

#include "policies/scheduler/asks/parked_asks.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/ledger/nodes.h"
#include "policies/scheduler/limits/queue_limits.h"
#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/ordering/ordering.h"
#include "policies/scheduler/placement/starvation.h"
#include "policies/scheduler/preemption/entitlements.h"

namespace heddle::engine {
namespace {

std::vector<Allocation*> promotion_candidates(const Cluster& cluster, const Node& node) {
  std::vector<Allocation*> candidates;
  for (Allocation* container : node.containers) {
    if (container->execution == ExecutionType::opportunistic &&
        fits(cluster.need(container->size()), node.free)) {
      candidates.push_back(container);
    }
  }
  std::ranges::sort(candidates, {}, &Allocation::id);
  return candidates;
}

QueueAccount* limit_on_promotion(const Cluster& cluster, const ApplicationAccount& account,
                                 const Resources& need) {
  const TenantAccount& user = account.tenant();
  if (is_over_limit(cluster, user, user.committed())) return &account.leaf();
  if (overfills_partition(*account.lane, need)) return account.lane->root;
  return refusing_queue(account.leaf(), need);
}

// A container that uses some part of what it asked for counts at that part of what it was granted.
// Rounding alone is no idle room to lend: the next container there may have been rounded by less.
int64_t with_padding(int64_t used, int64_t asked, int64_t granted) {
  used = std::clamp<int64_t>(used, 0, kMaxAmount);
  if (asked <= 0 || asked >= granted) return used;
  if (used >= asked) return std::max(used, granted);
  return static_cast<int64_t>(static_cast<__int128_t>(used) * granted / asked);
}

}  // namespace

bool may_be_opportunistic(const Cluster& cluster, const Demand& demand) {
  const Ask& ask = demand.ask;
  return cluster.plan->over_allocation.enabled() && !ask.master && !ask.needs_guarantee &&
         cluster.spec(*demand.application->leaf).takes_opportunistic &&
         ask.size == Resources{{ask.size[kMemory], ask.size[kVcores]}};
}

bool awaits_preemption(const Cluster& cluster, const Demand& demand) {
  return !demand.beyond_preemption && fits_enforced_share(cluster, demand);
}

void wake_those_beyond_preemption(Cluster& cluster) {
  for_each_parked(cluster, cluster.parked_for_preemption, [&](Bid& bid) {
    if (!awaits_preemption(cluster, *bid.demand)) wake(cluster, bid);
  });
}

Resources opportunistic_room(const Cluster& cluster, const Node& node) {
  const OverAllocationTerms& terms = cluster.plan->over_allocation;
  if (!terms.enabled() || !node.spec.takes_work || !node.spec.takes_opportunistic) return {};
  const Resources& capacity = node.spec.capacity;
  const int64_t idle_milli_vcores =
      terms.cpu_threshold.of(capacity[kVcores] * 1000) - node.expected_milli_vcores;
  // Busy processors stop it even where the calculator fits no vcores.
  if (idle_milli_vcores <= 0) return {};
  const Resources idle{{terms.memory_threshold.of(capacity[kMemory]) - node.expected_memory_mb,
                        idle_milli_vcores / 1000}};
  const Resources most{
      {terms.most_per_node.of(capacity[kMemory]), terms.most_per_node.of(capacity[kVcores])}};
  // Room that stands reserved is about to be used.
  const Resources promised = max_each(min_each(node.reserved, node.unallocated()), {});
  return max_each(min_each(idle - promised, most - node.opportunistic), {});
}

bool takes_opportunistically(const Cluster& cluster, const Node& node, const Resources& need) {
  return !fits(need, node.free) && fits(need, opportunistic_room(cluster, node));
}

ShapeSet opportunistic_shapes(const Cluster& cluster, const Node& node,
                              ShapeSet guaranteed_shapes) {
  const Resources room = opportunistic_room(cluster, node);
  if (room.is_zero()) return 0;
  return node.partition->shapes.fitting(room) & (~guaranteed_shapes | kOddShape);
}

void observe(Cluster& cluster, Allocation& container, int64_t memory_mb, int64_t milli_vcores) {
  memory_mb =
      with_padding(memory_mb, container.terms->unrounded.memory_mb, container.size()[kMemory]);
  milli_vcores = with_padding(milli_vcores, container.terms->unrounded.vcores * 1000,
                              container.size()[kVcores] * 1000);
  Node& node = *container.node;
  node.expected_memory_mb += memory_mb - std::exchange(container.expected_memory_mb, memory_mb);
  node.expected_milli_vcores +=
      milli_vcores - std::exchange(container.expected_milli_vcores, milli_vcores);
  if (!cluster.plan->over_allocation.enabled()) return;
  index_node(cluster, node);
  cluster.grown_nodes.add(node);
}

bool promote_one(Cluster& cluster, Node& node, const Bid* rival) {
  if (node.opportunistic_containers == 0 || !node.spec.takes_work) return false;
  Lane& lane = node.partition->lane(LaneKind::guaranteed);
  for (Allocation* container : promotion_candidates(cluster, node)) {
    const ApplicationAccount& account = account_of(*container->application, lane);
    const Resources need = cluster.need(container->size());
    if (QueueAccount* refusing = limit_on_promotion(cluster, account, need)) {
      refusing->nodes_refused.insert(node.id);
      continue;
    }
    const Overtaker overtaker{account, need, container->granted};
    if (rival != nullptr && goes_before(cluster, *rival, overtaker)) continue;
    if (protect_overtaken(cluster, overtaker, node)) return true;
    discharge(cluster, *container);
    container->execution = ExecutionType::guaranteed;
    charge(cluster, *container);
    node.lasting_until = Time::min();
    cluster.decisions.promotions.push_back(container->id);
    return true;
  }
  return false;
}

void promote_in_turn(Cluster& cluster, Node& node) {
  if (node.opportunistic_containers == 0) return;
  const Partition& partition = *node.partition;
  const QueueAccount& root = *partition.lane(LaneKind::guaranteed).root;
  while (promote_one(cluster, node, first_in_order(root, partition.shapes.fitting(node.free)))) {
  }
  cluster.promotion_nodes.add(node);
}

}  // namespace heddle::engine
