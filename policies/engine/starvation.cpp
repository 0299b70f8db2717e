#include "policies/engine/starvation.h"

#include "policies/engine/ordering.h"
#include "policies/engine/over_allocation.h"
#include "policies/engine/parked_asks.h"
#include "policies/engine/placement.h"
#include "policies/engine/queue_limits.h"
#include "policies/engine/reservations.h"
#include "policies/engine/user_limits.h"

namespace heddle::engine {
namespace {

// The room of a node or a queue, as an ask that is too large for it sees the grant to come.
class Contest {
 public:
  // `at_best` leaves masters' room out: they stay until their tasks have run, so waiting for them
  // while keeping their tasks out would never end.
  Contest(const Resources& now, const Resources& at_best, const Resources& taken)
      : now_(now), at_best_(at_best), after_(kUnlimitedRoom) {
    for (size_t type = 0; type < kMaxResourceTypes; ++type) {
      if (taken[type] > 0) after_[type] = now[type] - taken[type];
    }
  }

  bool sets_back(const Resources& need) const {
    return !fits(need, now_) && !fits(need, after_) && fits(need, at_best_);
  }
  ShapeSet shapes_set_back(const ShapeTable& shapes) const {
    return ~shapes.fitting(now_) & ~shapes.fitting(after_) & shapes.fitting(at_best_);
  }

 private:
  Resources now_;
  Resources at_best_;
  Resources after_;
};

// Finds the first ask, in the order or parked, that goes before the overtaker and is set back.
template <class Suits>
class FirstOvertaken {
 public:
  FirstOvertaken(Cluster& cluster, const Overtaker& overtaker, const Contest& contest, Suits suits)
      : cluster_(cluster), overtaker_(overtaker), contest_(contest), suits_(suits) {}

  void search_order(const QueueAccount& queue, ShapeSet shapes) {
    shapes &= contest_.shapes_set_back(queue.lane->partition->shapes);
    while (Bid* bid = first_in_order(queue, shapes)) {
      if (!goes_before(cluster_, *bid, overtaker_)) return;
      if (stop_if_over_limit(cluster_, bid->account->tenant())) continue;
      if (suits_(*bid)) {
        first_ = bid;
        return;
      }
      shapes &= ~bid->shape;
    }
  }

  void search_parked(WaitList& list) {
    for_each_parked(cluster_, list, [&](Bid& bid) {
      const Demand& demand = *bid.demand;
      const TenantAccount& user = bid.account->tenant();
      if (&bid == &demand.bid() && demand.partition == overtaker_.account.lane->partition &&
          bid.parked_by != Obstacle::locality &&
          demand.ask.count > std::ssize(demand.reservations) && contest_.sets_back(demand.need) &&
          (first_ == nullptr || precedes(cluster_, bid, *first_)) &&
          goes_before(cluster_, bid, overtaker_) && suits_(bid) &&
          !is_over_limit(cluster_, user, user.committed())) {
        first_ = &bid;
      }
    });
  }

  Bid* first() const { return first_; }

 private:
  Cluster& cluster_;
  const Overtaker& overtaker_;
  const Contest& contest_;
  Suits suits_;
  Bid* first_ = nullptr;
};

bool protect_in_queue(Cluster& cluster, const Overtaker& overtaker, QueueAccount& queue) {
  const ShapeSet refused =
      queue.contenders.wanted() & ~queue.allowed & queue.lane->partition->by_capacity.anywhere();
  if ((refused == 0 && queue.parked.tickets.empty()) || queue.saving_for != nullptr ||
      cluster.now < queue.unreservable_until) {
    return false;
  }
  const Contest contest(queue.room(), queue.ceiling - queue.masters, overtaker.need);
  FirstOvertaken search(cluster, overtaker, contest,
                        [](const Bid& bid) { return could_ever_place(*bid.demand); });
  search.search_order(queue, refused);
  search.search_parked(queue.parked);
  if (search.first() != nullptr) reserve_in_queue(cluster, *search.first()->demand, queue);
  return search.first() != nullptr;
}

bool protect_on_node(Cluster& cluster, const Overtaker& overtaker, Node& node) {
  if (!node.reservations.empty() || cluster.now < node.unreservable_until) return false;
  Partition& partition = *node.partition;
  Lane& lane = partition.lane(LaneKind::guaranteed);
  const ShapeSet too_large = lane.root->contenders.wanted() & ~partition.by_free_room.anywhere();
  if (too_large == 0 && cluster.parked.empty() && partition.reservations_without_node.empty()) {
    return false;
  }
  const Contest contest(node.free, node.spec.capacity - node.masters, overtaker.need);
  for (Reservation* reservation : partition.reservations_without_node) {
    if (contest.sets_back(reservation->demand->need) && may_use(*reservation->demand, node)) {
      assign_node(cluster, *reservation, node);
      return true;
    }
  }
  FirstOvertaken search(cluster, overtaker, contest, [&](const Bid& bid) {
    return may_use(*bid.demand, node) &&
           refusing_queue(bid.account->leaf(), bid.demand->need) == nullptr;
  });
  search.search_order(*lane.root, too_large);
  for (WaitList* list : {&lane.parked, &node.host->parked, &node.rack->parked}) {
    search.search_parked(*list);
  }
  if (search.first() != nullptr) reserve_node(cluster, *search.first()->demand, node);
  return search.first() != nullptr;
}

}  // namespace

bool goes_before(const Cluster& cluster, const Bid& waiting, const Overtaker& overtaker) {
  // A label's own asks go before all that borrow its nodes.
  if (overtaker.account.lane->kind == LaneKind::borrowed) return true;
  if (overtaker.bid != nullptr) return precedes(cluster, waiting, *overtaker.bid);
  // Within a leaf, work that runs is promoted before more is started, if that could start
  // opportunistically in its place.
  if (&waiting.account->leaf() == &overtaker.account.leaf() &&
      may_be_opportunistic(cluster, *waiting.demand)) {
    return false;
  }
  return waiting.account == &overtaker.account ||
         precedes(cluster, *waiting.account, overtaker.account);
}

bool protect_overtaken(Cluster& cluster, const Overtaker& overtaker, Node& node) {
  // Who goes first is misjudged while some of the queues' containers are still unknown.
  if (cluster.recovering) return false;
  // The room of a lapsed reservation must reach those it kept out, not another reservation.
  if (node.partition->last_lapse == cluster.now) return false;
  for (QueueAccount* queue = &overtaker.account.leaf(); queue != nullptr;
       queue = queue->parent_queue()) {
    if (queue->bounded && protect_in_queue(cluster, overtaker, *queue)) return true;
  }
  return protect_on_node(cluster, overtaker, node);
}

}  // namespace heddle::engine
