#include "policies/scheduler/asks/asks.h"

#include "policies/scheduler/asks/parked_asks.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/ledger/nodes.h"
#include "policies/scheduler/ledger/queues.h"
#include "policies/scheduler/limits/master_limits.h"
#include "policies/scheduler/ordering/ordering.h"
#include "policies/scheduler/placement/avoided_nodes.h"
#include "policies/scheduler/placement/locality.h"
#include "policies/scheduler/placement/over_allocation.h"
#include "policies/scheduler/placement/placement.h"
#include "policies/scheduler/placement/reservations.h"

namespace heddle::engine {
namespace {

// Later additions count as having waited since the last batch began.
constexpr size_t kMaxBatches = 16;
// Keeps the pending totals far from overflow.
constexpr int64_t kMaxPendingAmount = int64_t{1} << 52;

void place_bid(Bid& bid) {
  const Demand& demand = *bid.demand;
  const bool competes =
      demand.ready && bid.parked_by == Obstacle::none &&
      (demand.ask.count > std::ssize(demand.reservations) || bid.lane().kind == LaneKind::borrowed);
  bid.account->contenders.set(bid, rank_of(demand), competes ? bid.shape : 0);
}

void add_bid(Demand& demand, Lane& lane) {
  Partition& partition = *lane.partition;
  // Giving a bit a new meaning costs a look at every node, so it has to be earned.
  const bool may_replace = ++partition.asks_since_indexing * 16 >= partition.nodes.size();
  Bid& bid = demand.bids.emplace_back();
  bid.demand = &demand;
  bid.account = &account_of(*demand.application, lane);
  bid.shape = partition.shapes.acquire(demand.need, may_replace);
}

void add_pending(Cluster& cluster, Demand& demand, int64_t change) {
  const Resources amount = demand.ask.size * change;
  ApplicationAccount& account = *demand.bid().account;
  account.pending_containers += change;
  account.tenant().pending_containers += change;
  for (QueueAccount* queue = &account.leaf(); queue != nullptr; queue = queue->parent_queue()) {
    queue->pending += amount;
    queue->pending_containers += change;
  }
  if (demand.ask.master) {
    recount_master(cluster, demand, change);
  } else if (cluster.masters_crowd && change < 0) {
    cluster.released_since_master_review = true;
  }
}

void forget_wait(Demand& demand, Time since) {
  auto& waits = demand.application->leaf->waits;
  waits.erase(waits.find(since));
}

void withdraw_newest(Demand& demand, int64_t count) {
  while (count > 0) {
    AskBatch& newest = demand.batches.back();
    const int64_t withdrawn = std::min(count, newest.count);
    count -= withdrawn;
    if ((newest.count -= withdrawn) > 0) return;
    if (demand.batches.size() == 1) forget_wait(demand, newest.since);
    demand.batches.pop_back();
  }
}

Time serve_oldest(Demand& demand) {
  const Time since = demand.batches.front().since;
  if (--demand.batches.front().count == 0) {
    forget_wait(demand, since);
    demand.batches.erase(demand.batches.begin());
    if (!demand.batches.empty()) {
      demand.application->leaf->waits.insert(demand.batches.front().since);
    }
  }
  return since;
}

void cancel_unusable_reservations(Cluster& cluster, Demand& demand) {
  for (Reservation* reservation : std::vector(demand.reservations)) {
    const Node* node = reservation->node;
    if (node != nullptr ? !may_use(demand, *node) : !could_ever_place(demand)) {
      cancel(cluster, *reservation);
    }
  }
}

void avoid_anew(Cluster& cluster, Demand& demand) {
  const bool took_any_node = !demand.avoidance->until;
  restart_avoidance(cluster, demand, cluster.now);
  if (took_any_node) cancel_unusable_reservations(cluster, demand);
}

// Follows a fall in the count, but for the order of the guaranteed lane's accounts.
void shrink(Cluster& cluster, Demand& demand, int64_t count) {
  add_pending(cluster, demand, count - demand.ask.count);
  demand.ask.count = count;
  while (std::ssize(demand.reservations) > count) cancel(cluster, least_valuable(demand));
  if (count == 0) {
    if (demand.ask.master) dequeue_master(cluster, demand);
    if (std::exchange(demand.ready, false)) --demand.bid().account->tenant().ready_asks;
  }
  if (count > std::ssize(demand.reservations)) return;
  for (Bid& bid : demand.bids) {
    if (count == 0) unpark(cluster, bid);
    place_bid(bid);
    if (&bid != &demand.bid()) reorder(cluster, *bid.account);
  }
}

void retire_if_served(Cluster& cluster, Demand& demand) {
  if (demand.ask.count > 0) return;
  if (demand.avoidance) forget_avoidance(cluster, demand);
  for (const Bid& bid : demand.bids) bid.lane().partition->shapes.release(bid.shape);
  Application& application = *demand.application;
  if (demand.ask.grants_seen > 0) {
    application.grants_of_idle_asks[demand.ask.id] = demand.ask.grants_seen;
  }
  const auto entry = application.demands.find(demand.ask.id);
  cluster.spare_demands.keep(std::move(entry->second));
  application.demands.erase(entry);
}

void grow(Cluster& cluster, Demand& demand, int64_t count, Time now) {
  const int64_t added = count - demand.ask.count;
  if (demand.batches.size() < kMaxBatches && demand.batches.back().since < now) {
    demand.batches.push_back({now, 0});
  }
  demand.batches.back().count += added;
  demand.ask.count = count;
  add_pending(cluster, demand, added);
  refresh_bids(cluster, demand);
  propagate(cluster, *demand.bid().account, Direction::rose);
}

std::unique_ptr<Demand> make_demand(Cluster& cluster, Application& application, const Ask& ask) {
  auto demand = cluster.spare_demands.take();
  demand->application = &application;
  demand->partition = &partition_named(cluster, ask.label);
  demand->sequence = cluster.next_sequence++;
  demand->ask = ask;
  note_partition_asked(application, *demand->partition);
  return demand;
}

void open_demand(Cluster& cluster, std::unique_ptr<Demand> owned, Time now) {
  Demand& demand = *owned;
  Application& application = *demand.application;
  application.grants_of_idle_asks.erase(demand.ask.id);
  application.demands.emplace(demand.ask.id, std::move(owned));
  enter_lanes(cluster, demand);
  if (!demand.ask.avoided_nodes.empty()) note_avoided_nodes(cluster, demand, now);
}

bool has_same_terms(const Ask& left, const Ask& right) {
  const auto terms = [](const Ask& ask) {
    return std::tie(ask.size, ask.label, ask.priority, ask.master, ask.needs_guarantee);
  };
  return terms(left) == terms(right);
}

// The ask keeps its waits and its place among its application's others.
Demand& change_terms(Cluster& cluster, Demand& before, const Ask& ask, int64_t count, Time now) {
  if (count < before.ask.count) set_count(cluster, before, count);
  auto owned = make_demand(cluster, *before.application, ask);
  Demand& demand = *owned;
  demand.ask.count = before.ask.count;
  demand.ask.grants_seen = before.ask.grants_seen;
  demand.sequence = before.sequence;
  demand.batches = before.batches;
  demand.passed_up_nodes_since = before.passed_up_nodes_since;
  demand.last_granted = before.last_granted;
  set_count(cluster, before, 0);
  open_demand(cluster, std::move(owned), now);
  return demand;
}

int64_t still_wanted(const Ask& ask, int64_t grants) {
  const int64_t crossed = std::max<int64_t>(grants - ask.grants_seen, 0);
  const int64_t largest = std::max<int64_t>(std::ranges::max(ask.size.amounts), 1);
  return std::clamp<int64_t>(ask.count - crossed, 0, kMaxPendingAmount / largest);
}

}  // namespace

void set_ask(Cluster& cluster, Application& application, const Ask& ask, Time now) {
  if (application.phase == Application::Phase::finished) return;
  const auto found = application.demands.find(ask.id);
  if (found == application.demands.end()) {
    const auto idle = application.grants_of_idle_asks.find(ask.id);
    const int64_t grants = idle != application.grants_of_idle_asks.end() ? idle->second : 0;
    const int64_t count = still_wanted(ask, grants);
    if (count == 0) return;
    auto demand = make_demand(cluster, application, ask);
    demand->ask.count = count;
    demand->ask.grants_seen = grants;
    count_crossed_grants(application, demand->ask, grants - ask.grants_seen);
    demand->batches.push_back({now, count});
    open_demand(cluster, std::move(demand), now);
    return;
  }
  Demand* demand = found->second.get();
  demand->unconfirmed = false;
  const int64_t count = still_wanted(ask, demand->ask.grants_seen);
  if (count == 0) return set_count(cluster, *demand, 0);
  if (!has_same_terms(demand->ask, ask)) demand = &change_terms(cluster, *demand, ask, count, now);
  demand->ask.unrounded = ask.unrounded;
  if (adopt_locality(*demand, ask)) reconsider_nodes(cluster, *demand);
  if (demand->ask.avoided_nodes != ask.avoided_nodes) {
    demand->ask.avoided_nodes = ask.avoided_nodes;
    note_avoided_nodes(cluster, *demand, now);
    reconsider_nodes(cluster, *demand);
  }
  if (count > demand->ask.count) {
    grow(cluster, *demand, count, now);
  } else if (count < demand->ask.count) {
    set_count(cluster, *demand, count);
  }
}

void retire_ask(Cluster& cluster, Application& application, AskId ask) {
  const auto found = application.demands.find(ask);
  if (found != application.demands.end()) set_count(cluster, *found->second, 0);
  application.grants_of_idle_asks.erase(ask);
}

void reset_asks(Cluster& cluster, Application& application) {
  application.grants_of_idle_asks.clear();
  for (const auto& [id, demand] : application.demands) {
    demand->ask.grants_seen = 0;
    demand->unconfirmed = true;
  }
  cluster.reset_applications.add(application);
}

void drop_unconfirmed_asks(Cluster& cluster) {
  while (Application* application = cluster.reset_applications.pop()) {
    std::vector<Demand*> dropped;
    for (const auto& [id, demand] : application->demands) {
      if (demand->unconfirmed) dropped.push_back(demand.get());
    }
    for (Demand* demand : dropped) set_count(cluster, *demand, 0);
  }
}

void set_count(Cluster& cluster, Demand& demand, int64_t count) {
  withdraw_newest(demand, demand.ask.count - count);
  shrink(cluster, demand, count);
  propagate(cluster, *demand.bid().account, Direction::rose);
  retire_if_served(cluster, demand);
}

void grant(Cluster& cluster, Bid& bid, Node& node) {
  Demand& demand = *bid.demand;
  const ContainerId id{cluster.next_container.value++};
  cluster.containers.prefetch(cluster.next_container);
  const ExecutionType execution = bid.lane().kind == LaneKind::opportunistic
                                      ? ExecutionType::opportunistic
                                      : ExecutionType::guaranteed;
  const Duration waited = std::max(cluster.now - serve_oldest(demand), Duration{});
  cluster.decisions.grants.push_back(
      {id, demand.application->spec.id, demand.ask.id, node.id, execution, waited});
  ++demand.ask.grants_seen;
  demand.last_granted = cluster.now;
  if (demand.avoidance) avoid_anew(cluster, demand);
  if (count_grant_on(demand.ask, node.spec)) {
    cancel_unusable_reservations(cluster, demand);
    review_avoidance_soon(cluster, demand);
    for (Bid& other : demand.bids) wake(cluster, other);
  }
  shrink(cluster, demand, demand.ask.count - 1);
  record(cluster, {demand.ask.size, demand.ask.unrounded, demand.partition},
         {.id = id,
          .application = demand.application,
          .node = &node,
          .ask = demand.ask.id,
          .priority = demand.ask.priority,
          .execution = execution,
          .master = demand.ask.master,
          .needs_guarantee = demand.ask.needs_guarantee,
          .granted = cluster.now});
  // Recording the container has propagated the change through the lane that granted it.
  if (&bid != &demand.bid()) propagate(cluster, *demand.bid().account, Direction::rose);
  retire_if_served(cluster, demand);
}

void enter_lanes(Cluster& cluster, Demand& demand) {
  demand.need = cluster.need(demand.ask.size);
  review_avoidance_soon(cluster, demand);
  add_bid(demand, demand.partition->lane(LaneKind::guaranteed));
  if (demand.ask.label.empty() && !demand.ask.master) {
    for (const auto& partition : cluster.partitions) {
      if (partition->shared) add_bid(demand, partition->lane(LaneKind::borrowed));
    }
  }
  if (may_be_opportunistic(cluster, demand)) {
    add_bid(demand, demand.partition->lane(LaneKind::opportunistic));
  }
  demand.application->leaf->waits.insert(demand.batches.front().since);
  add_pending(cluster, demand, demand.ask.count);
  if (demand.application->leaf->limits_unknown) infer_maximum(cluster, demand);
  if (demand.ask.master && demand.application->phase == Application::Phase::running) {
    enqueue_master(cluster, demand);
  }
  refresh_readiness(cluster, demand);
}

void leave_lanes(Cluster& cluster, Demand& demand) {
  add_pending(cluster, demand, -demand.ask.count);
  forget_wait(demand, demand.batches.front().since);
  if (demand.ask.master) dequeue_master(cluster, demand);
  demand.master_cleared = false;
  if (std::exchange(demand.ready, false)) --demand.bid().account->tenant().ready_asks;
  for (Bid& bid : demand.bids) {
    unpark(cluster, bid);
    place_bid(bid);
    propagate(cluster, *bid.account, Direction::rose);
    bid.lane().partition->shapes.release(bid.shape);
  }
  demand.bids.clear();
}

void reconsider_nodes(Cluster& cluster, Demand& demand) {
  ++cluster.changes;
  review_avoidance_soon(cluster, demand);
  cancel_unusable_reservations(cluster, demand);
  // A node that is open to it now may serve its reservations at once.
  for (Node* node : nodes_with_room(cluster, demand.bid(), demand.reservations.size())) {
    cluster.grown_nodes.add(*node);
  }
  for (Bid& bid : demand.bids) wake(cluster, bid);
  if (demand.ask.master) review_masters_soon(cluster, demand.bid().account->leaf());
}

void refresh_readiness(Cluster& cluster, Demand& demand) {
  const bool ready = demand.application->phase == Application::Phase::running &&
                     (!demand.ask.master || demand.master_cleared);
  demand.bid().account->tenant().ready_asks += ready - std::exchange(demand.ready, ready);
  for (Bid& bid : demand.bids) {
    place_bid(bid);
    if (&bid != &demand.bid()) reorder(cluster, *bid.account);
  }
  propagate(cluster, *demand.bid().account, Direction::rose);
}

void refresh_bids(Cluster& cluster, Demand& demand) {
  for (Bid& bid : demand.bids) {
    const ShapeSet before = bid.wanted();
    place_bid(bid);
    if (bid.wanted() != before) reorder(cluster, *bid.account);
  }
}

void note_partition_asked(Application& application, Partition& partition) {
  auto& asked = application.partitions_asked;
  if (std::ranges::find(asked, &partition) == asked.end()) asked.push_back(&partition);
}

}  // namespace heddle::engine
