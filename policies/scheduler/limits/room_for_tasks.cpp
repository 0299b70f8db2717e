#include "policies/scheduler/limits/room_for_tasks.h"

#include "policies/scheduler/asks/parked_asks.h"
#include "policies/scheduler/ledger/nodes.h"
#include "policies/scheduler/placement/locality.h"
#include "policies/scheduler/placement/placement.h"
#include "policies/shares/master_limit.h"

namespace heddle::engine {
namespace {

// How long a master that has started is given to ask for its tasks.
constexpr Duration kTimeToAsk = std::chrono::minutes(1);
// Finding the last clear node takes a look at all. With more, masters' preferences leave one.
constexpr int64_t kMostNodesWatched = 64;

// Enough for the largest task, but from a quarter to a half of `size`.
Resources room_left_to_tasks(const Cluster& cluster, const Resources& size) {
  const Resources half = size - part_of(size, 0.5);
  if (!cluster.plan->has_queue_file) return half;
  const Resources largest = min_each(largest_node(cluster).value_or(Resources{}),
                                     cluster.plan->maximum_allocation.value_or(kUnlimitedRoom));
  return min_each(max_each(largest, part_of(size, 0.25)), half);
}

// Whether every size that waits, and that a node could take, would still have room beside the
// masters, wherever one more went. They would leave `left` in all. One that needs most of a node is
// too easily shut out by the masters that follow.
bool spares_waiting_asks(const Partition& partition, const Resources& need, const Resources& left) {
  const ShapeTable& shapes = partition.shapes;
  const ShapeSet waiting = shapes.in_use() & partition.by_capacity.anywhere();
  if ((waiting & (kOddShape | ~shapes.fitting(left))) != 0) return false;
  if (partition.node_count > kMostNodesWatched) return true;
  ShapeSet spared = 0;
  for (const Node* node : partition.nodes) {
    if (node == nullptr || !node->spec.takes_work) continue;
    const Resources room = node->spec.capacity - node->masters - need;
    spared |= shapes.fitting(min_each(room, part_of(node->spec.capacity, 0.5)));
  }
  return (waiting & ~spared) == 0;
}

std::optional<MasterRefusal> refusal_in(const Cluster& cluster, const QueueAccount& queue,
                                        const Demand& master) {
  const Resources held = queue.masters + queue.masters_cleared;
  if (held.is_zero()) return std::nullopt;
  const Partition& partition = *queue.lane->partition;
  const Resources size = min_each(queue.maximum, partition.size - partition.closed);
  const Resources need = master.need * master.ask.count;
  const QueueAccount& leaf = master.bid().account->leaf();
  const std::optional<double> share = chosen_master_share(cluster, leaf);
  const Resources all_but_one = size - min_each(master.ask.size, part_of(size, 0.25));
  Resources limit = size - room_left_to_tasks(cluster, size);
  if (share) limit = max_each(limit, min_each(part_of(size, *share), all_but_one));
  if (fits(need, limit - held)) return std::nullopt;

  // Masters that want no more tasks, or none at all, may be joined by others, one at a time.
  // Nor may a backlog of tasks that can run shut a whole leaf out of its share.
  const bool may_take_all = share == 1.0 && queue.used == queue.masters;
  const bool may_join =
      queue.masters_cleared.is_zero() && fits(need, (may_take_all ? size : all_but_one) - held) &&
      (queue.pending_containers == queue.pending_masters ||
       (leaf.masters.is_zero() && spares_waiting_asks(partition, need, size - held - need)));
  const Time until = queue.last_master_granted + kTimeToAsk;
  if (may_join && cluster.now >= until) return std::nullopt;
  return MasterRefusal{.limit = limit,
                       .held = held,
                       .crowded = &queue,
                       .until = may_join ? std::optional(until) : std::nullopt};
}

// The other nodes may be held for ever.
constexpr Duration kMostWaitForOtherNodes = std::chrono::minutes(10);

bool is_silent(const Cluster& cluster, const Allocation& master) {
  const Application& application = *master.application;
  return application.containers.size() == 1 && application.demands.empty() &&
         cluster.now < master.granted + kTimeToAsk;
}

// How much of a node of that size it may be waiting for, or 0 if that is little. Where every node
// has masters, only a quarter of one is sure to be free of them. One that runs tasks will get their
// room back.
double neediness(const Cluster& cluster, const Allocation& master, const Resources& size) {
  if (is_silent(cluster, master)) return 1;
  const Application& application = *master.application;
  const Resources little = part_of(size, application.containers.size() == 1 ? 0.25 : 0.5);
  const Measure of_node(cluster.plan->calculator, size);
  double most = 0;
  for (const auto& [id, demand] : application.demands) {
    if (demand->partition == master.node->partition && fits(demand->need, size) &&
        !fits(demand->need, little)) {
      most = std::max(most, of_node.dominant_share(demand->need));
    }
  }
  return most;
}

double neediness(const Cluster& cluster, const Node& node, const Resources& size) {
  double most = 0;
  if (node.masters.is_zero()) return most;
  for (const Allocation* held : node.containers) {
    if (held->master) most = std::max(most, neediness(cluster, *held, size));
  }
  return most;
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
      chosen_master_share(cluster, master.bid().account->leaf())) {
    return false;
  }
  const double here = neediness(cluster, node, size);
  bool is_needed = false;
  bool has_other_choice = false;
  for (const Node* other : partition.nodes) {
    if (other == nullptr || other == &node || !other->spec.takes_work) continue;
    if (neediness(cluster, *other, size) > here) {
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
