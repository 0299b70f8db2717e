#include "policies/scheduler/pass.h"

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/asks/parked_asks.h"
#include "policies/scheduler/ledger/nodes.h"
#include "policies/scheduler/ledger/queues.h"
#include "policies/scheduler/limits/master_limits.h"
#include "policies/scheduler/limits/queue_limits.h"
#include "policies/scheduler/limits/room_for_tasks.h"
#include "policies/scheduler/limits/running_limits.h"
#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/ordering/ordering.h"
#include "policies/scheduler/placement/avoided_nodes.h"
#include "policies/scheduler/placement/lasting_containers.h"
#include "policies/scheduler/placement/over_allocation.h"
#include "policies/scheduler/placement/placement.h"
#include "policies/scheduler/placement/reservations.h"
#include "policies/scheduler/placement/starvation.h"
#include "policies/scheduler/preemption/preemption.h"

namespace heddle::engine {
namespace {

void review_limits(Cluster& cluster) {
  if (!cluster.avoiders.empty()) review_avoidances(cluster);
  while (!cluster.master_reviews.empty()) review_masters(cluster);
  while (QueueAccount* leaf = cluster.user_reviews.pop()) review_users(cluster, *leaf);
}

void retry_refused_nodes(Cluster& cluster, QueueAccount& queue) {
  for (const NodeId id : std::exchange(queue.nodes_refused, {})) {
    if (Node* node = find_node(cluster, id)) cluster.grown_nodes.add(*node);
  }
}

// Room that has come free goes first to what was promised it. True if the budget has lasted.
bool follow_up(Cluster& cluster) {
  while (cluster.has_budget()) {
    review_limits(cluster);
    if (Node* node = cluster.grown_nodes.pop()) {
      measure_ended(cluster, *node);
      serve_reservations(cluster, *node);
      wake_for(cluster, *node);
      promote_in_turn(cluster, *node);
      if (!cluster.has_budget()) cluster.grown_nodes.add(*node);
    } else if (QueueAccount* queue = cluster.relieved_queues.pop()) {
      serve_reservation(cluster, *queue);
      wake_for(cluster, *queue);
      retry_refused_nodes(cluster, *queue);
    } else {
      return true;
    }
  }
  return false;
}

// Grants the ask, or changes something so that it is not chosen again in vain.
void try_to_serve(Cluster& cluster, Bid& bid) {
  Lane& lane = bid.lane();
  const Resources& need = bid.demand->need;
  if (lane.kind == LaneKind::opportunistic && awaits_preemption(cluster, *bid.demand)) {
    return park_for_preemption(cluster, bid);
  }
  if (stop_if_over_limit(cluster, bid.account->tenant())) return;
  // The order has checked every other size against the maximums.
  QueueAccount* refusing =
      bid.shape == kOddShape ? refusing_queue(bid.account->leaf(), need) : nullptr;
  if (refusing != nullptr) return park_under_maximum(cluster, bid, *refusing);
  const auto [node, wait_until] = choose_node(cluster, bid);
  if (wait_until) return park_for_locality(cluster, bid, *wait_until);
  if (node == nullptr) return park_for_nodes(cluster, bid);
  if (overfills_partition(lane, need)) return park_under_maximum(cluster, bid, *lane.root);
  if (lane.kind == LaneKind::guaranteed && promote_one(cluster, *node, &bid)) return;
  if (lane.kind != LaneKind::opportunistic &&
      protect_overtaken(cluster, {*bid.account, need, bid.demand->batches.front().since, &bid},
                        *node)) {
    return;
  }
  lane.cursor = node->slot + 1;
  grant(cluster, bid, *node);
}

// These return whether they did anything.
bool serve_lane(Cluster& cluster, const Lane& lane) {
  bool acted = false;
  while (lane.root != nullptr && follow_up(cluster)) {
    Bid* bid = first_in_order(*lane.root, lane.nodes->anywhere());
    if (bid != nullptr) {
      try_to_serve(cluster, *bid);
    } else if (lane.kind != LaneKind::guaranteed ||
               !review_last_clear_node(cluster, *lane.partition)) {
      break;
    }
    acted = true;
  }
  return acted;
}

// Partitions take turns to go first, so that a busy one cannot use up every pass's budget.
bool serve_lanes(Cluster& cluster, LaneKind kind) {
  const size_t count = cluster.partitions.size();
  bool acted = false;
  for (size_t turn = 0; turn < count; ++turn) {
    acted |= serve_lane(cluster, cluster.partitions[(cluster.passes + turn) % count]->lane(kind));
  }
  return acted;
}

bool promote_the_rest(Cluster& cluster) {
  bool acted = false;
  while (cluster.has_budget() && !cluster.promotion_nodes.empty()) {
    Node& node = *cluster.promotion_nodes.pop();
    while (promote_one(cluster, node, nullptr)) acted = true;
  }
  return acted;
}

bool over_allocate(Cluster& cluster) {
  wake_those_beyond_preemption(cluster);
  return serve_lanes(cluster, LaneKind::opportunistic);
}

void serve(Cluster& cluster) {
  do {
    while (serve_lanes(cluster, LaneKind::guaranteed) && cluster.partitions.size() > 1) {
    }
  } while (promote_the_rest(cluster) || serve_lanes(cluster, LaneKind::borrowed) ||
           over_allocate(cluster));
}

std::optional<Time> next_pass_due(const Cluster& cluster) {
  if (!cluster.has_budget()) return cluster.now;
  std::optional<Time> next;
  const auto consider = [&](std::optional<Time> due) {
    if (due && (!next || *due < *next)) next = std::max(*due, cluster.now);
  };
  const auto consider_first = [&](const auto& timers) {
    if (!timers.empty()) consider(timers.begin()->first);
  };
  consider_first(cluster.parked_until);
  consider_first(cluster.reservation_reviews);
  consider_first(cluster.avoidance_ends);
  consider_first(cluster.victim_deadlines);
  if (cluster.fair_shares_stale) consider(cluster.next_fair_shares);
  for (const auto& partition : cluster.partitions) consider(partition->spared_until);
  consider(master_watch_due(cluster));
  consider(preemption_round_due(cluster));
  return next;
}

}  // namespace

void settle(Cluster& cluster) {
  admit_applications(cluster);
  refresh_capacities(cluster);
  refresh_fair_shares(cluster);
  review_limits(cluster);
}

Decisions run_pass(Cluster& cluster, Time now, size_t budget) {
  cluster.now = now;
  cluster.budget = budget;
  ++cluster.passes;
  drop_unconfirmed_asks(cluster);
  review_watching_leaves(cluster);
  settle(cluster);
  wake_those_due(cluster);
  end_avoidances_due(cluster);
  if (follow_up(cluster)) lapse_stalled_reservations(cluster);
  serve(cluster);
  // Only what free room could not serve is worth preempting for.
  if (cluster.has_budget() && preempt(cluster)) serve(cluster);
  cluster.decisions.next_pass = next_pass_due(cluster);
  return std::exchange(cluster.decisions, {});
}

}  // namespace heddle::engine
