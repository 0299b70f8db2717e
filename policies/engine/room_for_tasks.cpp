#include "policies/engine/room_for_tasks.h"

#include "policies/engine/locality.h"
#include "policies/engine/nodes.h"
#include "policies/engine/parked_asks.h"
#include "policies/engine/placement.h"
#include "policies/master_limit.h"

namespace heddle::engine {
namespace {

// How long a master that has started is given to ask for its tasks.
constexpr Duration kTimeToAsk = std::chrono::minutes(1);

// Absent unless the operator has let the leaf's masters have more than half. Queues that are
// created automatically may have all by default, which is nobody's choice.
std::optional<double> chosen_master_share(const Cluster& cluster, const QueueAccount& leaf) {
  const QueueSpec& spec = cluster.spec(*leaf.queue);
  const Fraction all = Fraction::whole(1);
  const Fraction share = master_share_in(spec, leaf.lane->partition->label).value_or(all);
  const bool by_default =
      !cluster.plan->has_queue_file ||
      (spec.dynamic && share == all && cluster.plan->dialect == Dialect::capacity);
  if (by_default || share <= Fraction::percent(50)) return std::nullopt;
  return std::min(share, all).to_double();
}

// Enough for the largest task, but from a quarter to a half of `size`.
Resources room_left_to_tasks(const Cluster& cluster, const Resources& size) {
  const Resources half = size - part_of(size, 0.5);
  if (!cluster.plan->has_queue_file) return half;
  const Resources largest = min_each(largest_node(cluster).value_or(Resources{}),
                                     cluster.plan->maximum_allocation.value_or(kUnlimitedRoom));
  return min_each(max_each(largest, part_of(size, 0.25)), half);
}

std::optional<MasterRefusal> refusal_in(const Cluster& cluster, const QueueAccount& queue,
                                        const Demand& master) {
  const Resources held = queue.masters + queue.masters_cleared;
  if (held.is_zero()) return std::nullopt;
  const Partition& partition = *queue.lane->partition;
  const Resources size = min_each(queue.maximum, partition.size - partition.closed);
  const Resources need = master.need * master.ask.count;
  const std::optional<double> share = chosen_master_share(cluster, master.bid().account->leaf());
  const Resources all_but_one = size - min_each(master.ask.size, part_of(size, 0.25));
  Resources limit = size - room_left_to_tasks(cluster, size);
  if (share) limit = max_each(limit, min_each(part_of(size, *share), all_but_one));
  if (fits(need, limit - held)) return std::nullopt;

  // Masters that want no more tasks, or none at all, may be joined by others, one at a time.
  const bool may_take_all = share == 1.0 && queue.used == queue.masters;
  const bool may_join = queue.pending_containers == queue.pending_masters &&
                        queue.masters_cleared.is_zero() &&
                        fits(need, (may_take_all ? size : all_but_one) - held);
  const Time until = queue.last_master_granted + kTimeToAsk;
  if (may_join && cluster.now >= until) return std::nullopt;
  return MasterRefusal{.limit = limit,
                       .held = held,
                       .crowded = &queue,
                       .until = may_join ? std::optional(until) : std::nullopt};
}

// Finding the last clear node takes a look at all. With more, masters' preferences leave one.
constexpr int64_t kMostNodesWatched = 64;
// The other nodes may be held for ever.
constexpr Duration kMostWaitForOtherNodes = std::chrono::minutes(10);

bool is_silent(const Cluster& cluster, const Allocation& master) {
  const Application& application = *master.application;
  return application.containers.size() == 1 && application.demands.empty() &&
         cluster.now < master.granted + kTimeToAsk;
}

// Whether it may be waiting for much of a node of that size. Where every node has masters, only a
// quarter of one is sure to be free of them. One that runs tasks will get their room back.
bool is_needy(const Cluster& cluster, const Allocation& master, const Resources& size) {
  const Application& application = *master.application;
  const Resources little = part_of(size, application.containers.size() == 1 ? 0.25 : 0.5);
  return is_silent(cluster, master) ||
         std::ranges::any_of(application.demands, [&](const auto& entry) {
           const Demand& demand = *entry.second;
           return demand.partition == master.node->partition && fits(demand.need, size) &&
                  !fits(demand.need, little);
         });
}

bool has_needy_master(const Cluster& cluster, const Node& node, const Resources& size) {
  return !node.masters.is_zero() &&
         std::ranges::any_of(node.containers, [&](const Allocation* held) {
           return held->master && is_needy(cluster, *held, size);
         });
}

Time first_silence_ends(const Cluster& cluster, const Partition& partition) {
  Time first = Time::max();
  for (const Node* node : partition.nodes) {
    if (node == nullptr) continue;
    for (const Allocation* held : node->containers) {
      if (!held->master || !is_silent(cluster, *held)) continue;
      first = std::min(first, held->granted + kTimeToAsk);
    }
  }
  return first;
}

}  // namespace

std::optional<MasterRefusal> crowding_refusal(const Cluster& cluster, const Demand& master) {
  for (const QueueAccount* queue = &master.bid().account->leaf(); queue != nullptr;
       queue = queue->parent_queue()) {
    const QueueAccount* parent = queue->parent_queue();
    if (parent != nullptr && queue->maximum == parent->maximum) continue;
    if (auto refusal = refusal_in(cluster, *queue, master)) return refusal;
  }
  return std::nullopt;
}

void count_master(const Allocation& master, int64_t sign) {
  Node& node = *master.node;
  node.partition->nodes_with_masters -= node.masters.is_zero() ? 0 : 1;
  node.masters += master.size() * sign;
  node.partition->nodes_with_masters += node.masters.is_zero() ? 0 : 1;
  for (QueueAccount* queue = &master.account->leaf(); queue != nullptr;
       queue = queue->parent_queue()) {
    queue->last_master_granted = std::max(queue->last_master_granted, master.granted);
  }
}

void recount_closed_node(Node& node) {
  const bool is_closed = !node.spec.takes_work && node.spec.reported;
  const Resources room = is_closed ? max_each(node.spec.capacity - node.masters, {}) : Resources{};
  node.partition->closed += room - std::exchange(node.closed, room);
}

bool is_left_to_tasks(const Cluster& cluster, const Demand& master, const Node& node) {
  const Partition& partition = *node.partition;
  const Resources size = cluster.need(node.spec.capacity);
  if (partition.node_count > kMostNodesWatched || is_confined(master.ask) ||
      cluster.now >= keeps_off_clear_node_until(master) ||
      chosen_master_share(cluster, master.bid().account->leaf()) ||
      has_needy_master(cluster, node, size)) {
    return false;
  }
  bool is_needed = false;
  bool has_other_choice = false;
  for (const Node* other : partition.nodes) {
    if (other == nullptr || other == &node || !other->spec.takes_work) continue;
    if (has_needy_master(cluster, *other, size)) {
      is_needed = true;
    } else if (size.fits_in(other->spec.capacity)) {
      return false;
    }
    has_other_choice |=
        may_use(master, *other) && fits(master.need, other->spec.capacity - other->masters);
  }
  return is_needed && has_other_choice;
}

Time keeps_off_clear_node_until(const Demand& master) {
  return std::max(master.last_granted, master.batches.front().since) + kMostWaitForOtherNodes;
}

bool review_last_clear_node(Cluster& cluster, Partition& partition) {
  partition.spared_until.reset();
  const QueueAccount& root = *partition.lane(LaneKind::guaranteed).root;
  if (root.masters_cleared.is_zero() || partition.node_count > kMostNodesWatched) return false;
  bool woke = false;
  for_each_parked(cluster, partition.lane(LaneKind::guaranteed).parked, [&](Bid& bid) {
    const Demand& demand = *bid.demand;
    if (!demand.ask.master) return;
    const auto has_room = [&](const Node* node) {
      return node != nullptr && fits(demand.need, node->free) && may_use(demand, *node);
    };
    if (any_node(cluster, bid) != nullptr) {
      wake(cluster, bid);
      woke = true;
    } else if (std::ranges::any_of(partition.nodes, has_room)) {
      partition.spared_until =
          std::min({partition.spared_until.value_or(Time::max()),
                    keeps_off_clear_node_until(demand), first_silence_ends(cluster, partition)});
    }
  });
  return woke;
}

std::pair<bool, double> cost_of_master_on(const Node& node) {
  const Partition& partition = *node.partition;
  const bool few_are_whole = 2 * (partition.nodes_with_masters + 1) > partition.node_count;
  return {few_are_whole && node.masters.is_zero(),
          partition.measure.dominant_share(node.spec.capacity)};
}

}  // namespace heddle::engine
