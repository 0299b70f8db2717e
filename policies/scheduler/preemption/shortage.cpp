#include "policies/scheduler/preemption/shortage.h"

#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/preemption/entitlements.h"
#include "policies/scheduler/reservations/reservation.h"
#include "policies/shares/measure.h"

namespace heddle::engine {
namespace {

// What later claims add to the user's holding. Its limit lets the last grant overshoot, so they do
// not count against `claim`.
Resources claimed_since(const Reservation& claim, const Reservations::BySequence& all) {
  const UserAccount& user = claim.ask->user();
  Resources claimed;
  for (auto later = all.upper_bound(claim.sequence); later != all.end(); ++later) {
    const Reservation& other = *later->second;
    if (!other.is_claim() || &other.ask->user() != &user) continue;
    claimed += other.ask->size;
    for (const Allocation* victim : other.victims) {
      if (victim->account->parent == &user) claimed -= victim->size();
    }
  }
  return max_each(claimed, {});
}

// What the parent's leaves are giving each other under later claims. Those were planned without
// regard to its floor, so holding them against `claim` would undo the same plan round after round.
Resources passed_within_since(const QueueAccount& parent, const Reservation& claim,
                              const Reservations::BySequence& all) {
  Resources passed;
  for (auto later = all.upper_bound(claim.sequence); later != all.end(); ++later) {
    if (!later->second->ask->account().is_under(&parent)) continue;
    for (const Allocation* victim : later->second->victims) {
      if (victim->account->is_under(&parent)) passed += victim->size();
    }
  }
  return passed;
}

// Whether `keeps` holds for each of the container's queues that the ask is not under. It is given
// the queue and what that keeps. The queue's own claims do not count, as they may come to nothing.
template <class Keeps>
bool all_losing_queues(const Allocation& container, const PendingAsk& ask, Keeps keeps) {
  if (container.account->pool->kind == PoolKind::borrowed) return true;
  for (const QueueAccount* queue = &container.account->leaf();
       queue != nullptr && !ask.account().is_under(queue); queue = queue->parent_queue()) {
    if (!keeps(*queue, queue->used - queue->leaving)) return false;
  }
  return true;
}

bool keeps_floors(const Allocation& container, const PendingAsk& ask, const Resources& loss) {
  return all_losing_queues(container, ask, [&](const QueueAccount& queue, const Resources& kept) {
    return keeps_floor(queue, kept, loss);
  });
}

Resources least_loss(const Allocation& container) {
  Resources least = container.size();
  for (int64_t& amount : least.amounts) amount = std::min<int64_t>(amount, 1);
  return least;
}

}  // namespace

Shortage::Shortage(const PendingAsk& ask, const Node& node)
    : node_(&node), on_node_(shortfall(ask.need, room_to_come(node))) {
  const UserAccount& user = ask.user();
  if (user_refusal(user, user.prospective())) user_ = &user;
  for (const QueueAccount* queue = &user.leaf(); queue != nullptr; queue = queue->parent_queue()) {
    const Resources& limit = queue->parent != nullptr ? queue->ceiling : queue->maximum;
    const Resources lack = shortfall(ask.need, limit - queue->prospective());
    if (!lack.is_zero()) in_queues_.emplace_back(queue, lack);
  }
}

Shortage Shortage::of(const Reservation& claim, const Reservations& reservations,
                      const Trial& within) {
  Trial trial = within.nested();
  trial.drop_claim(claim.ask->entry(), *claim.node);
  Shortage shortage(*claim.ask, *claim.node);
  const UserAccount& user = claim.ask->user();
  if (shortage.user_ != nullptr &&
      !user_refusal(user, user.prospective() - claimed_since(claim, reservations.all()))) {
    shortage.user_ = nullptr;
  }
  return shortage;
}

bool Shortage::is_eased_by(const Allocation& container) const {
  if (container.on_node == node_ && overlap(container.size(), on_node_)) return true;
  if (container.account->parent == user_) return true;
  return std::ranges::any_of(in_queues_, [&](const auto& lack) {
    return overlap(container.size(), lack.second) && container.account->is_under(lack.first);
  });
}

bool leaves_floors_intact(const Allocation& container, const PendingAsk& ask) {
  return keeps_floors(container, ask, container.size());
}

bool stands_above_floors(const Allocation& container, const PendingAsk& ask) {
  return keeps_floors(container, ask, least_loss(container));
}

bool floors_allow(const Allocation& container, const Reservation& claim,
                  const Reservations& reservations) {
  const Resources loss = claim.below_floors ? least_loss(container) : container.size();
  return all_losing_queues(
      container, *claim.ask, [&](const QueueAccount& queue, const Resources& kept) {
        // Victims chosen after this one may leave another type dominant. To judge by that type,
        // which no round has, would undo the same plan round after round.
        const size_t type = floor_type(queue, queue.used);
        const int64_t short_by = floor_of(queue)[type] - (kept[type] - loss[type]);
        return short_by <= 0 ||
               (&queue != &container.account->leaf() &&
                passed_within_since(queue, claim, reservations.all())[type] >= short_by);
      });
}

}  // namespace heddle::engine
