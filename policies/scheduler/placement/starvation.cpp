#include "policies/scheduler/placement/starvation.h"

#include "policies/scheduler/asks/parked_asks.h"
#include "policies/scheduler/limits/queue_limits.h"
#include "policies/scheduler/limits/room_for_tasks.h"
#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/ordering/ordering.h"
#include "policies/scheduler/placement/lasting_containers.h"
#include "policies/scheduler/placement/over_allocation.h"
#include "policies/scheduler/placement/placement.h"
#include "policies/scheduler/placement/reservations.h"

namespace heddle::engine {
namespace {

// How long an ask waits for room to come by itself, before it reserves idle room out of turn.
constexpr Duration kOverdueAfter = std::chrono::seconds(30);
// How long it goes without a grant, before it also goes ahead of newer asks that wait in its leaf.
constexpr Duration kStarvedAfter = std::chrono::minutes(5);
// An ask that is granted this soon has not waited for room.
constexpr Duration kPromptGrant = std::chrono::seconds(5);
// Overdue asks are in no index, so the search for them is rationed.
constexpr int64_t kLooksPerSecond = 1024;

// The room of a node or a queue, as an ask that is too large for it sees the grant to come.
class Contest {
 public:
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

bool is_overdue(const Cluster& cluster, const Demand& demand) {
  return cluster.now - demand.batches.front().since >= kOverdueAfter;
}

// Whether the room was there to be had: the overtaker has not waited, or only for a limit that does
// not bind the other.
bool takes_idle_room(const Cluster& cluster, const Overtaker& overtaker, const Bid& waiting) {
  if (overtaker.bid == nullptr) return false;
  if (cluster.now - overtaker.since <= kPromptGrant) return true;
  const TenantAccount& user = overtaker.account.tenant();
  const QueueAccount* full = refusing_queue(user.leaf(), overtaker.need * 2);
  for (const QueueAccount* queue = &waiting.account->leaf(); queue != nullptr;
       queue = queue->parent_queue()) {
    if (queue == full) return false;
  }
  const Application& application = *overtaker.account.application;
  const bool came_from_a_line = !application.leaf->turnstile.waiting.empty() ||
                                !application.person->turnstile.waiting.empty();
  return full != nullptr || (came_from_a_line && application.containers.empty()) ||
         (&user != &waiting.account->tenant() &&
          is_over_limit(cluster, user, user.committed() + overtaker.need));
}

// Under a fair order, newcomers that hold nothing would go first for ever. Each of them is passed
// at most once by the same ask.
bool is_starved_by(const Cluster& cluster, const Bid& waiting, const Overtaker& overtaker) {
  const Demand& demand = *waiting.demand;
  const Time since = std::max(demand.batches.front().since, demand.last_granted);
  if (cluster.now - since < kStarvedAfter || overtaker.since <= since ||
      !demand.reservations.empty() || &waiting.account->leaf() != &overtaker.account.leaf()) {
    return false;
  }
  return demand.application->leaf->ordering != Ordering::fifo ||
         precedes(cluster, *waiting.account, overtaker.account);
}

// Room is reserved while less than half of the partition, and of each maximum above the ask, is.
// An application that has a reservation already stops at a quarter, which leaves others their turn.
bool may_reserve_more(const Demand& demand) {
  const ApplicationAccount& account = *demand.bid().account;
  const int64_t parts = account.reserved.is_zero() ? 2 : 4;
  for (const QueueAccount* queue = &account.leaf(); queue != nullptr;
       queue = queue->parent_queue()) {
    if (!queue->bounded && queue->parent != nullptr) continue;
    for (size_t type = 0; type < kMaxResourceTypes; ++type) {
      const int64_t kept = queue->reserved[type] - queue->claimed[type];
      if (demand.need[type] > 0 && kept * parts >= queue->maximum[type]) return false;
    }
  }
  return true;
}

// Masters stay until their tasks have run, so waiting for one while keeping its tasks out would
// never end. An overdue ask does wait for others' masters, if their tasks have other nodes.
bool can_outwait_masters(const Cluster& cluster, const Demand& demand, const Node& node) {
  if (fits(demand.need, node.spec.capacity - node.masters)) return true;
  return is_overdue(cluster, demand) && node.partition->node_count > 1 &&
         std::ranges::none_of(node.containers, [&](const Allocation* container) {
           return container->master && container->application == demand.application &&
                  !fits(demand.need, node.spec.capacity - container->size());
         });
}

// Visits the bids that want one of the shapes, branch by branch, until `stops` says so.
template <class Stops>
bool visit_bids(const Account& account, ShapeSet shapes, Stops& stops) {
  shapes &= account.allowed;
  return account.contenders.find(shapes, [&](const Ranking::Entry& entry) {
    if (account.level == Level::application) return stops(static_cast<Bid&>(*entry.contender));
    return visit_bids(static_cast<const Account&>(*entry.contender), shapes, stops);
  }) != nullptr;
}

// Finds the first ask, in the order or parked, that has the better right and is set back.
template <class Suits>
class FirstOvertaken {
 public:
  FirstOvertaken(Cluster& cluster, const Overtaker& overtaker, const Contest& contest, Suits suits)
      : cluster_(cluster), overtaker_(overtaker), contest_(contest), suits_(suits) {}

  void search_order(const QueueAccount& queue, ShapeSet shapes) {
    shapes &= contest_.shapes_set_back(queue.lane->partition->shapes);
    search_in_turn(queue, shapes);
    if (first_ == nullptr && shapes != 0) search_overdue(queue, shapes);
  }

  void search_parked(WaitList& list) {
    for_each_parked(cluster_, list, [&](Bid& bid) {
      const Demand& demand = *bid.demand;
      if (&bid == &demand.bid() && demand.partition == overtaker_.account.lane->partition &&
          bid.parked_by != Obstacle::locality &&
          demand.ask.count > std::ssize(demand.reservations) && contest_.sets_back(demand.need) &&
          (first_ == nullptr || precedes(cluster_, bid, *first_)) && may_reserve(bid)) {
        first_ = &bid;
      }
    });
  }

  Bid* first() const { return first_; }

 private:
  void search_in_turn(const QueueAccount& queue, ShapeSet shapes) {
    while (Bid* bid = first_in_order(queue, shapes)) {
      if (!goes_before(cluster_, *bid, overtaker_)) return;
      if (stop_if_over_limit(cluster_, bid->account->tenant())) continue;
      if (may_reserve_more(*bid->demand) && suits_(*bid)) {
        first_ = bid;
        return;
      }
      shapes &= ~bid->shape;
    }
  }

  // It also finds those behind an ask of their size that cannot use the room.
  void search_overdue(const QueueAccount& queue, ShapeSet shapes) {
    Partition& partition = *queue.lane->partition;
    if (cluster_.now - partition.looks_renewed_at >= std::chrono::seconds(1)) {
      partition.looks_renewed_at = cluster_.now;
      partition.looks_left = kLooksPerSecond;
    }
    if (partition.looks_left <= 0) return;
    auto stops = [&](Bid& bid) {
      if (is_overdue(cluster_, *bid.demand) && may_reserve(bid)) first_ = &bid;
      return first_ != nullptr || --partition.looks_left <= 0;
    };
    // The queue's own maximum may be what refuses these shapes.
    queue.contenders.find(shapes, [&](const Ranking::Entry& entry) {
      return visit_bids(static_cast<const Account&>(*entry.contender), shapes, stops);
    });
  }

  bool may_reserve(const Bid& bid) const {
    const TenantAccount& user = bid.account->tenant();
    const bool has_right =
        goes_before(cluster_, bid, overtaker_) ||
        (is_overdue(cluster_, *bid.demand) && takes_idle_room(cluster_, overtaker_, bid)) ||
        is_starved_by(cluster_, bid, overtaker_);
    return has_right && may_reserve_more(*bid.demand) && suits_(bid) &&
           !is_over_limit(cluster_, user, user.committed());
  }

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
  const Contest contest(queue.room(), queue.ceiling - queue.masters - queue.lasting,
                        overtaker.need);
  FirstOvertaken search(cluster, overtaker, contest,
                        [&](const Bid& bid) { return has_node_in_prospect(cluster, *bid.demand); });
  search.search_order(queue, refused);
  search.search_parked(queue.parked);
  if (search.first() != nullptr) reserve_in_queue(cluster, *search.first()->demand, queue);
  return search.first() != nullptr;
}

bool protect_on_node(Cluster& cluster, const Overtaker& overtaker, Node& node) {
  if (!node.reservations.empty()) return false;
  Partition& partition = *node.partition;
  Lane& lane = partition.lane(LaneKind::guaranteed);
  const ShapeSet too_large = lane.root->contenders.wanted() & ~partition.by_free_room.anywhere();
  if ((too_large == 0 && cluster.parked.empty() && partition.reservations_without_node.empty()) ||
      cluster.now < node.unreservable_until) {
    return false;
  }
  const Contest contest(node.free, room_in_prospect(cluster, node), overtaker.need);
  const auto suits = [&](const Demand& demand) {
    return may_use(demand, node) && can_outwait_masters(cluster, demand, node) &&
           !(demand.ask.master && is_left_to_tasks(cluster, demand, node));
  };
  for (Reservation* reservation : partition.reservations_without_node) {
    if (contest.sets_back(reservation->demand->need) && suits(*reservation->demand)) {
      assign_node(cluster, *reservation, node);
      return true;
    }
  }
  FirstOvertaken search(cluster, overtaker, contest, [&](const Bid& bid) {
    return suits(*bid.demand) && refusing_queue(bid.account->leaf(), bid.demand->need) == nullptr;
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
