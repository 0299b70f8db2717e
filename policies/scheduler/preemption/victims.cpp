#include "policies/scheduler/preemption/victims.h"

#include <span>

#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/limits/room_for_tasks.h"
#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/placement/avoided_nodes.h"
#include "policies/scheduler/placement/placement.h"
#include "policies/scheduler/preemption/entitlements.h"

namespace heddle::engine {
namespace {

constexpr int kNodesCompared = 8;

// Lower goes first.
struct Loss {
  int64_t masters = 0;
  bool at_home = false;  // Not a borrower of a shared label's node.
  std::pair<int64_t, int64_t> importance{INT64_MIN, INT64_MIN};
  double work = 0;
  size_t containers = 0;

  auto operator<=>(const Loss&) const = default;
};

Loss loss_of(const Cluster& cluster, std::span<Allocation* const> victims) {
  Loss loss{.containers = victims.size()};
  for (const Allocation* victim : victims) {
    loss.masters += victim->master ? 1 : 0;
    loss.at_home |= victim->account->lane->kind == LaneKind::guaranteed;
    loss.importance =
        std::max(loss.importance, {victim->application->spec.priority, -int64_t{victim->priority}});
    loss.work += to_seconds(cluster.now - victim->granted) *
                 victim->node->partition->measure.dominant_share(victim->size());
  }
  return loss;
}

void sort_by_loss(const Cluster& cluster, std::vector<Allocation*>& containers) {
  std::vector<std::tuple<Loss, uint64_t, Allocation*>> ranked;
  ranked.reserve(containers.size());
  for (Allocation* const& container : containers) {
    ranked.emplace_back(loss_of(cluster, {&container, 1}), ~container->id.value, container);
  }
  std::sort(ranked.begin(), ranked.end());
  std::ranges::transform(ranked, containers.begin(), [](auto& entry) { return get<2>(entry); });
}

// Borrowers still go first, and masters last.
void sort_largest_first(std::vector<Allocation*>& containers) {
  std::ranges::stable_sort(containers, {}, [](const Allocation* container) {
    return std::tuple(container->master, container->account->lane->kind == LaneKind::guaranteed,
                      -container->node->partition->measure.dominant_share(container->size()));
  });
}

// What later claims add to the user's holding. Its limit lets the last grant overshoot, so they do
// not count against `claim`.
Resources claimed_since(const Cluster& cluster, const TenantAccount& user,
                        const Reservation& claim) {
  Resources claimed;
  for (auto later = cluster.reservations.upper_bound(claim.sequence);
       later != cluster.reservations.end(); ++later) {
    const Reservation& other = *later->second;
    if (!other.grounds || other.demand->bid().account->parent != &user) continue;
    claimed += other.demand->ask.size;
    for (const Allocation* victim : other.victims) {
      if (victim->account->parent == &user) claimed -= victim->size();
    }
  }
  return max_each(claimed, {});
}

// What the parent's leaves are giving each other under later claims. Those were planned without
// regard to its floor, so holding them against `claim` would undo the same plan round after round.
Resources passed_within_since(const Cluster& cluster, const QueueAccount& parent,
                              const Reservation& claim) {
  Resources passed;
  for (auto later = cluster.reservations.upper_bound(claim.sequence);
       later != cluster.reservations.end(); ++later) {
    if (!is_under(later->second->demand->bid().account, &parent)) continue;
    for (const Allocation* victim : later->second->victims) {
      if (is_under(victim->account, &parent)) passed += victim->size();
    }
  }
  return passed;
}

bool keeps_floors(const Cluster& cluster, const Allocation& container, const Resources& loss,
                  const Demand& demand, const Reservation* claim) {
  if (container.account->lane->kind == LaneKind::borrowed) return true;
  const QueueAccount* leaf = &container.account->leaf();
  for (const QueueAccount* queue = leaf; queue != nullptr && !is_under(demand.bid().account, queue);
       queue = queue->parent_queue()) {
    // Its own claims are no comfort, as they may come to nothing.
    const Resources kept = queue->used - queue->leaving;
    if (claim == nullptr) {
      if (!keeps_floor(cluster, *queue, kept, loss)) return false;
      continue;
    }
    // Victims chosen after this one may leave another type dominant. To judge by that type, which
    // no round has, would undo the same plan round after round.
    const size_t type = floor_type(cluster, *queue, queue->used);
    const int64_t short_by = floor_of(cluster, *queue)[type] - (kept[type] - loss[type]);
    if (short_by > 0 &&
        (queue == leaf || passed_within_since(cluster, *queue, *claim)[type] < short_by))
      return false;
  }
  return true;
}

Resources room_to_come(const Node& node) {
  return node.unallocated() + node.leaving - node.claimed;
}

bool can_be_victim(const Allocation& container) {
  return container.fate == Allocation::Fate::running &&
         container.execution == ExecutionType::guaranteed;
}

}  // namespace

void count_as_leaving(const Allocation& container, int64_t sign) {
  const Resources amount = container.size() * sign;
  add_upward(*container.account, &Account::leaving, amount);
  container.node->leaving += amount;
}

void count_as_claimed(const Demand& demand, Node& node, int64_t sign) {
  const Resources amount = demand.ask.size * sign;
  add_upward(*demand.bid().account, &Account::claimed, amount);
  node.claimed += amount;
}

void retract(const Proposal& proposal) {
  count_as_claimed(*proposal.demand, *proposal.node, -1);
  for (Allocation* victim : proposal.victims) {
    count_as_leaving(*victim, -1);
    victim->fate = Allocation::Fate::running;
  }
}

Lack::Lack(const Cluster& cluster, const Demand& demand, const Node& node)
    : node_(&node), on_node_(shortfall(demand.need, room_to_come(node))) {
  const TenantAccount& user = demand.bid().account->tenant();
  if (is_over_limit(cluster, user, user.prospective())) user_ = &user;
  for (const QueueAccount* queue = &user.leaf(); queue != nullptr; queue = queue->parent_queue()) {
    const Resources& limit = queue->parent != nullptr ? queue->ceiling : queue->maximum;
    const Resources lack = shortfall(demand.need, limit - queue->prospective());
    if (!lack.is_zero()) in_queues_.emplace_back(queue, lack);
  }
}

Lack Lack::of(const Cluster& cluster, const Reservation& claim) {
  count_as_claimed(*claim.demand, *claim.node, -1);
  Lack lack(cluster, *claim.demand, *claim.node);
  const TenantAccount& user = claim.demand->bid().account->tenant();
  if (lack.user_ != nullptr &&
      !is_over_limit(cluster, user, user.prospective() - claimed_since(cluster, user, claim))) {
    lack.user_ = nullptr;
  }
  count_as_claimed(*claim.demand, *claim.node, 1);
  return lack;
}

bool Lack::is_eased_by(const Allocation& container) const {
  if (container.node == node_ && overlap(container.size(), on_node_)) return true;
  if (container.account->parent == user_) return true;
  return std::ranges::any_of(in_queues_, [&](const auto& lack) {
    return overlap(container.size(), lack.second) && is_under(container.account, lack.first);
  });
}

bool leaves_floors_intact(const Cluster& cluster, const Allocation& container, const Demand& demand,
                          const Reservation* claim) {
  return keeps_floors(cluster, container, container.size(), demand, claim);
}

bool stands_above_floors(const Cluster& cluster, const Allocation& container, const Demand& demand,
                         const Reservation* claim) {
  Resources least = container.size();
  for (int64_t& amount : least.amounts) amount = std::min<int64_t>(amount, 1);
  return keeps_floors(cluster, container, least, demand, claim);
}

VictimSearch::VictimSearch(const Cluster& cluster, std::vector<Allocation*> candidates,
                           int64_t& effort)
    : cluster_(cluster), effort_(effort) {
  std::erase_if(candidates, [](const Allocation* container) { return !can_be_victim(*container); });
  sort_by_loss(cluster, candidates);
  candidates_.assign(candidates.begin(), candidates.end());
}

std::optional<Proposal> VictimSearch::propose(Demand& demand, Grounds grounds, const Rules& rules) {
  std::optional<Proposal> best;
  // An ask that may fall back to its avoided nodes still has them last.
  std::pair<bool, Loss> least;
  int compared = 0;
  absl::flat_hash_set<NodeId> tried;
  const auto consider = [&](Node& node) {
    if (!tried.insert(node.id).second || node.partition != demand.partition) return;
    if (!may_use(demand, node) || !fits(demand.need, node.spec.capacity)) return;
    if (demand.ask.master && is_left_to_tasks(cluster_, demand, node)) return;
    auto victims = victims_on(demand, node, rules);
    if (!victims) return;
    const std::pair loss{is_avoided(demand, node), loss_of(cluster_, *victims)};
    if (!loss.first) compared = victims->empty() ? kNodesCompared : compared + 1;
    if (best && !(loss < least)) return;
    least = loss;
    best = Proposal{
        .demand = &demand, .node = &node, .grounds = grounds, .victims = std::move(*victims)};
  };
  const auto goes_on = [&] { return compared < kNodesCompared && --effort_ > 0; };

  std::erase_if(roomy_nodes_, [](const Node* node) { return room_to_come(*node)[kMemory] <= 0; });
  for (auto node = roomy_nodes_.rbegin(); node != roomy_nodes_.rend() && goes_on(); ++node) {
    if (fits(demand.need, room_to_come(**node))) consider(**node);
  }
  // Where only a limit is in the way, a free node will do.
  if (Node* node = goes_on() ? any_node(cluster_, demand.bid()) : nullptr) consider(*node);
  for (auto next = candidates_.begin(); next != candidates_.end() && goes_on();) {
    const Allocation& container = **next;
    if (!can_be_victim(container) || !rules.is_available(container)) {
      next = candidates_.erase(next);
      continue;
    }
    if (!tried.contains(container.node->id) && rules.may_take(container)) consider(*container.node);
    ++next;
  }
  if (!best) return best;
  for (Allocation* victim : best->victims) {
    victim->fate = Allocation::Fate::warned;
    count_as_leaving(*victim, 1);
  }
  count_as_claimed(demand, *best->node, 1);
  include(*best->node);
  return best;
}

std::optional<std::vector<Allocation*>> VictimSearch::victims_on(const Demand& demand,
                                                                 const Node& node,
                                                                 const Rules& rules) {
  if (!rules.may_claim(node)) return std::nullopt;
  Attempt cheapest = attempt(demand, node, rules, Order::cheapest_first);
  if (cheapest.victims || !cheapest.order_mattered) return std::move(cheapest.victims);
  // Small victims may have used up what their queue can spare, where a large one alone would do.
  return attempt(demand, node, rules, Order::largest_first).victims;
}

VictimSearch::Attempt VictimSearch::attempt(const Demand& demand, const Node& node,
                                            const Rules& rules, Order order) {
  Attempt result;
  std::vector<Allocation*> victims;
  Lack lack(cluster_, demand, node);
  const auto gather = [&](const auto& containers, bool on_the_node) {
    for (auto next = containers.begin(); next != containers.end() && lack.any(); ++next) {
      Allocation& container = **next;
      --effort_;
      if ((container.node == &node) != on_the_node || !can_be_victim(container)) continue;
      if (!lack.is_eased_by(container) || !rules.is_available(container)) continue;
      if (!rules.may_take(container)) {
        result.order_mattered |= !victims.empty();
        continue;
      }
      victims.push_back(&container);
      count_as_leaving(container, 1);
      lack = Lack(cluster_, demand, node);
    }
  };
  if (lack.any()) {
    std::vector<Allocation*> here = node.containers;
    sort_by_loss(cluster_, here);
    if (order == Order::largest_first) sort_largest_first(here);
    gather(here, true);
  }
  if (lack.any() && !lack.on_node()) {
    if (order == Order::cheapest_first) {
      gather(candidates_, false);
    } else if ((effort_ -= std::ssize(candidates_)) > 0) {
      std::vector<Allocation*> elsewhere(candidates_.begin(), candidates_.end());
      sort_largest_first(elsewhere);
      gather(elsewhere, false);
    }
  }
  // A later, larger victim may have made earlier ones needless. The dearest are spared first.
  for (size_t position = victims.size(); position-- > 0 && !lack.any();) {
    count_as_leaving(*victims[position], -1);
    if (Lack(cluster_, demand, node).any()) {
      count_as_leaving(*victims[position], 1);
    } else {
      victims.erase(victims.begin() + static_cast<ptrdiff_t>(position));
    }
  }
  for (const Allocation* victim : victims) count_as_leaving(*victim, -1);
  if (!lack.any()) result.victims = std::move(victims);
  return result;
}

}  // namespace heddle::engine
