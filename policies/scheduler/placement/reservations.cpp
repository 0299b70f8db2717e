#include "policies/scheduler/placement/reservations.h"

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/ledger/nodes.h"
#include "policies/scheduler/limits/queue_limits.h"
#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/placement/lasting_containers.h"
#include "policies/scheduler/placement/placement.h"
#include "policies/scheduler/preemption/preemption.h"
#include "policies/scheduler/preemption/victims.h"

namespace heddle::engine {
namespace {

constexpr Duration kMostPatience = std::chrono::days(365);

void schedule_review(Cluster& cluster, Reservation& reservation) {
  cluster.reservation_reviews.erase({reservation.review_at, reservation.sequence});
  reservation.review_at = reservation.progressed + reservation.patience;
  if (Node* node = reservation.node) {
    // It is looked at whenever another container there becomes lasting.
    const bool has_prospect = fits(reservation.demand->need, room_in_prospect(cluster, *node));
    reservation.review_at =
        std::min(reservation.review_at, has_prospect ? node->lasting_until : cluster.now);
  }
  cluster.reservation_reviews.emplace(reservation.review_at, reservation.sequence);
}

double distance_to_go(const Reservation& reservation) {
  const QueueAccount* queue = reservation.saving_in;
  if (queue == nullptr && reservation.node == nullptr) return 0;
  const Resources room =
      queue != nullptr ? queue->ceiling - queue->used : reservation.node->unallocated();
  const Resources lack = shortfall(reservation.demand->need, room);
  double distance = 0;
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    distance += reservation.demand->partition->measure.share(lack, type);
  }
  return distance;
}

void note_progress(const Cluster& cluster, Reservation& reservation) {
  const double distance = distance_to_go(reservation);
  if (distance >= reservation.least_shortfall) return;
  reservation.least_shortfall = distance;
  reservation.progressed = cluster.now;
}

// Enters it where it waits: in a queue, or for any node of the partition and perhaps on one.
void settle_in(Cluster& cluster, Reservation& reservation) {
  const Demand& demand = *reservation.demand;
  Partition& partition = *demand.partition;
  if (reservation.saving_in != nullptr) {
    reservation.saving_in->saving_for = &reservation;
  } else {
    const ShapeSet shape = demand.bid().shape;
    partition.reservations[first_shape(shape)].emplace(reservation.sequence, &reservation);
    partition.reserved_shapes |= shape;
    if (Node* node = reservation.node) {
      node->reservations.push_back(&reservation);
      node->reserved += demand.ask.size;
      node->free -= demand.ask.size;
      index_node(cluster, *node);
    } else {
      partition.reservations_without_node.push_back(&reservation);
    }
  }
  reservation.least_shortfall = distance_to_go(reservation);
  reservation.progressed = cluster.now;
}

void move_out(Cluster& cluster, Reservation& reservation) {
  const Demand& demand = *reservation.demand;
  Partition& partition = *demand.partition;
  if (reservation.saving_in != nullptr) {
    reservation.saving_in->saving_for = nullptr;
    return;
  }
  auto& of_shape = partition.reservations[first_shape(demand.bid().shape)];
  of_shape.erase(reservation.sequence);
  if (of_shape.empty()) partition.reserved_shapes &= ~demand.bid().shape;
  if (Node* node = reservation.node) {
    std::erase(node->reservations, &reservation);
    node->reserved -= demand.ask.size;
    node->free += demand.ask.size;
    index_node(cluster, *node);
    cluster.grown_nodes.add(*node);
  } else {
    std::erase(partition.reservations_without_node, &reservation);
  }
}

void post_reserved(Cluster& cluster, const Reservation& reservation, Direction direction) {
  const int64_t sign = direction == Direction::rose ? 1 : -1;
  Demand& demand = *reservation.demand;
  ApplicationAccount& account = *demand.bid().account;
  const Resources amount = demand.ask.size * sign;
  add_upward(account, &Account::reserved, amount);
  for (QueueAccount* queue = &account.leaf(); queue != nullptr; queue = queue->parent_queue()) {
    queue->reserved_containers += sign;
  }
  if (reservation.grounds) count_as_claimed(demand, *reservation.node, sign);
  refresh_bids(cluster, demand);
  propagate(cluster, account, direction);
}

Reservation& open_reservation(Cluster& cluster, Reservation terms) {
  terms.sequence = cluster.next_sequence++;
  terms.patience = terms.demand->patience;
  auto& owned = cluster.reservations[terms.sequence];
  owned = cluster.spare_reservations.take(std::move(terms));
  Reservation& reservation = *owned;
  reservation.demand->reservations.push_back(&reservation);
  resume(cluster, reservation);
  if (!reservation.grounds) schedule_review(cluster, reservation);
  return reservation;
}

void close_reservation(Cluster& cluster, Reservation& reservation, Direction direction) {
  std::erase(reservation.demand->reservations, &reservation);
  move_out(cluster, reservation);
  post_reserved(cluster, reservation, direction);
  cluster.reservation_reviews.erase({reservation.review_at, reservation.sequence});
  if (!reservation.victims.empty()) {
    pass_on_victims(cluster, reservation.victims, *reservation.node,
                    {reservation.demand->application->spec.id, *reservation.grounds});
  }
  const auto entry = cluster.reservations.find(reservation.sequence);
  cluster.spare_reservations.keep(std::move(entry->second));
  cluster.reservations.erase(entry);
}

void fulfil(Cluster& cluster, Reservation& reservation, Node& node) {
  Bid& bid = reservation.demand->bid();
  Node* claimed = reservation.node;
  // Its victims are dealt with after the grant, when it is clear who still needs them.
  const std::vector<Allocation*> victims = std::exchange(reservation.victims, {});
  const ApplicationId beneficiary = reservation.demand->application->spec.id;
  const std::optional<Grounds> grounds = reservation.grounds;
  close_reservation(cluster, reservation, Direction::fell_for_a_grant);
  grant(cluster, bid, node);
  if (grounds) pass_on_victims(cluster, victims, *claimed, {beneficiary, *grounds});
}

// A claim may have been due only because others of its user's containers are leaving.
bool awaits_its_users_victims(const Cluster& cluster, const Reservation& reservation) {
  const TenantAccount& user = reservation.demand->bid().account->tenant();
  return reservation.grounds && !user.leaving.is_zero() && is_over_limit(cluster, user, user.used);
}

// A claim outlasts a refusal, so the node is looked at again when that queue has more room.
bool passes_limits(const Cluster& cluster, const Reservation& reservation, const Node& node) {
  const Demand& demand = *reservation.demand;
  const Lane& lane = demand.bid().lane();
  QueueAccount* refusing = awaits_its_users_victims(cluster, reservation)
                               ? &demand.bid().account->leaf()
                               : refusing_queue(reservation);
  if (refusing == nullptr && overfills_partition(lane, demand.need)) refusing = lane.root;
  if (refusing != nullptr && reservation.grounds) refusing->nodes_refused.insert(node.id);
  return refusing == nullptr;
}

// Whoever overtook it is about to try again, so the same pass must not make it anew.
void give_up(Cluster& cluster, Reservation& reservation) {
  const Time after_this_pass = cluster.now + Duration(1);
  const auto bar = [&](Time& until) { until = std::max(until, after_this_pass); };
  if (reservation.node != nullptr) bar(reservation.node->unreservable_until);
  if (reservation.saving_in != nullptr) bar(reservation.saving_in->unreservable_until);
  cancel(cluster, reservation);
}

// A claim waits on for the victims that will make room in its queue.
bool serve_or_cancel(Cluster& cluster, Reservation& reservation, Node& node) {
  if (passes_limits(cluster, reservation, node)) {
    fulfil(cluster, reservation, node);
  } else if (!reservation.grounds) {
    give_up(cluster, reservation);
  } else {
    return false;
  }
  return true;
}

// What has come free for one claim is not for another. But later claims may count on what each
// other's victims leave over, and one whose own victims have gone does not wait for theirs.
Resources room_for(const Reservation& reservation, const Node& node) {
  const bool is_cleared = reservation.named_victims && reservation.victims.empty();
  Resources room = node.unallocated();
  Resources kept_for_later;
  for (const Reservation* other : node.reservations) {
    if (other == &reservation) continue;
    Resources kept = other->demand->ask.size;
    for (const Allocation* victim : other->victims) {
      if (victim->node == &node) kept -= victim->size();
    }
    if (other->sequence < reservation.sequence) {
      room -= max_each(kept, {});
      continue;
    }
    if (!other->named_victims || other->demand->application == reservation.demand->application) {
      kept = min_each(kept, {});
    }
    kept_for_later += is_cleared ? kept : max_each(kept, {});
  }
  return room - max_each(kept_for_later, {});
}

bool serve_own_reservation(Cluster& cluster, Node& node) {
  for (Reservation* reservation : node.reservations) {
    const Resources& need = reservation->demand->need;
    if (!fits(need, node.unallocated()) || !fits(need, room_for(*reservation, node))) {
      note_progress(cluster, *reservation);
    } else if (serve_or_cancel(cluster, *reservation, node)) {
      return true;
    }
  }
  return false;
}

bool serve_reservation_from_elsewhere(Cluster& cluster, Node& node) {
  const Partition& partition = *node.partition;
  if (partition.reserved_shapes == 0 || !node.spec.takes_work) return false;
  Reservation* oldest = nullptr;
  for (ShapeSet shapes = partition.reserved_shapes & partition.shapes.fitting(node.free);
       shapes != 0; shapes &= shapes - 1) {
    for (const auto& [sequence, reservation] : partition.reservations[first_shape(shapes)]) {
      if (oldest != nullptr && oldest->sequence < sequence) break;
      if (can_serve(cluster, reservation->demand->bid(), node) &&
          (!reservation->grounds || passes_limits(cluster, *reservation, node))) {
        oldest = reservation;
      }
    }
  }
  return oldest != nullptr && serve_or_cancel(cluster, *oldest, node);
}

// Others have the room for as long as they went without it. Patience doubles, so that it comes to
// outlast the containers in the way.
void lapse(Cluster& cluster, Reservation& reservation) {
  Demand& demand = *reservation.demand;
  const Time until = cluster.now + reservation.patience;
  demand.partition->last_lapse = cluster.now;
  if (Node* node = reservation.node) {
    node->unreservable_until = until;
    forget_ended(*node);
  }
  if (QueueAccount* queue = reservation.saving_in) {
    queue->unreservable_until = until;
    note_stall(cluster, *queue);
  }
  demand.patience = std::clamp(2 * reservation.patience, demand.patience, kMostPatience);
  cancel(cluster, reservation);
}

}  // namespace

void reserve_node(Cluster& cluster, Demand& demand, Node& node) {
  open_reservation(cluster, {.demand = &demand, .node = &node});
}

void reserve_in_queue(Cluster& cluster, Demand& demand, QueueAccount& queue) {
  open_reservation(cluster, {.demand = &demand, .saving_in = &queue});
  // Only other reservations may be in its way.
  cluster.relieved_queues.add(queue);
}

Reservation& claim_node(Cluster& cluster, Demand& demand, Node& node, Grounds grounds) {
  if (!node.reservations.empty() && !node.reservations.front()->grounds) {
    cancel(cluster, *node.reservations.front());
  }
  if (std::ssize(demand.reservations) == demand.ask.count) cancel(cluster, least_valuable(demand));
  cluster.grown_nodes.add(node);
  return open_reservation(cluster, {.demand = &demand, .node = &node, .grounds = grounds});
}

Reservation& reopen_reservation(Cluster& cluster, Reservation terms, Duration patience,
                                double least_shortfall, Time progressed) {
  Reservation& reservation = open_reservation(cluster, std::move(terms));
  reservation.patience = patience;
  reservation.least_shortfall = least_shortfall;
  reservation.progressed = progressed;
  if (!reservation.grounds) schedule_review(cluster, reservation);
  return reservation;
}

void assign_node(Cluster& cluster, Reservation& reservation, Node& node) {
  move_out(cluster, reservation);
  reservation.node = &node;
  settle_in(cluster, reservation);
  schedule_review(cluster, reservation);
}

void cancel(Cluster& cluster, Reservation& reservation) {
  close_reservation(cluster, reservation, Direction::fell);
}

Reservation& least_valuable(const Demand& demand) {
  return **std::ranges::min_element(demand.reservations, {}, [](const Reservation* reservation) {
    return std::pair(reservation->grounds.has_value(), ~reservation->sequence);
  });
}

void serve_reservations(Cluster& cluster, Node& node) {
  while (cluster.has_budget() && (serve_own_reservation(cluster, node) ||
                                  serve_reservation_from_elsewhere(cluster, node))) {
  }
}

void serve_reservation(Cluster& cluster, QueueAccount& queue) {
  if (queue.saving_for == nullptr) return;
  Reservation& reservation = *queue.saving_for;
  QueueAccount* refusing = refusing_queue(reservation);
  if (refusing == &queue) return note_progress(cluster, reservation);
  if (refusing != nullptr && refusing->saving_for != nullptr) return give_up(cluster, reservation);
  if (refusing == nullptr) {
    if (Node* node = any_node(cluster, reservation.demand->bid())) {
      serve_or_cancel(cluster, reservation, *node);
      return;
    }
  }
  move_out(cluster, reservation);
  reservation.saving_in = refusing;
  settle_in(cluster, reservation);
}

void lapse_stalled_reservations(Cluster& cluster) {
  auto& reviews = cluster.reservation_reviews;
  while (!reviews.empty() && reviews.begin()->first <= cluster.now) {
    Reservation& reservation = *cluster.reservations.at(reviews.begin()->second);
    note_progress(cluster, reservation);
    if (Node* node = reservation.node;
        node != nullptr && !fits(reservation.demand->need, room_in_prospect(cluster, *node))) {
      node->partition->last_lapse = cluster.now;
      cancel(cluster, reservation);
    } else if (cluster.now - reservation.progressed < reservation.patience) {
      schedule_review(cluster, reservation);
    } else {
      lapse(cluster, reservation);
    }
  }
}

void suspend(Cluster& cluster, Reservation& reservation) {
  move_out(cluster, reservation);
  post_reserved(cluster, reservation, Direction::fell);
}

void resume(Cluster& cluster, Reservation& reservation) {
  settle_in(cluster, reservation);
  post_reserved(cluster, reservation, Direction::rose);
}

}  // namespace heddle::engine
