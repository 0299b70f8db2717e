#include "policies/scheduler/preemption/victim_search.h"

#include <span>

#include "policies/scheduler/asks/locality.h"
#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/placement/node_filter.h"
#include "policies/scheduler/preemption/shortage.h"
#include "policies/shares/measure.h"

namespace heddle::engine {
namespace {

constexpr int kNodesCompared = 8;

// What it costs to take some victims. Lower goes first.
struct Loss {
  int64_t masters = 0;
  bool at_home = false;  // Not a borrower of a shared label's node.
  std::pair<int64_t, int64_t> importance{INT64_MIN, INT64_MIN};
  double work = 0;
  size_t containers = 0;

  auto operator<=>(const Loss&) const = default;
};

Loss loss_of(std::span<const Allocation* const> victims, Time now) {
  Loss loss{.containers = victims.size()};
  for (const Allocation* victim : victims) {
    loss.masters += victim->master() ? 1 : 0;
    loss.at_home |= victim->account->pool->kind == PoolKind::guaranteed;
    loss.importance =
        std::max(loss.importance, {victim->owner->spec.priority, -int64_t{victim->priority()}});
    loss.work += to_seconds(now - victim->granted) *
                 victim->account->measure().dominant_share(victim->size());
  }
  return loss;
}

void sort_by_loss(std::vector<const Allocation*>& containers, Time now) {
  std::vector<std::tuple<Loss, uint64_t, const Allocation*>> ranked;
  ranked.reserve(containers.size());
  for (const Allocation* const& container : containers) {
    ranked.emplace_back(loss_of({&container, 1}, now), ~container->id.value, container);
  }
  std::sort(ranked.begin(), ranked.end());
  std::ranges::transform(ranked, containers.begin(), [](auto& entry) { return get<2>(entry); });
}

// Borrowers still go first, and masters last.
void sort_largest_first(std::vector<const Allocation*>& containers) {
  std::ranges::stable_sort(containers, {}, [](const Allocation* container) {
    return std::tuple(container->master(), container->account->pool->kind == PoolKind::guaranteed,
                      -container->account->measure().dominant_share(container->size()));
  });
}

bool can_be_victim(const Allocation& container) {
  return !container.leaving && container.execution == ExecutionType::guaranteed;
}

}  // namespace

VictimSearch::VictimSearch(const PreemptionInputs& inputs, Trial& trial,
                           std::vector<const Allocation*> candidates, int64_t& effort)
    : inputs_(inputs), trial_(trial), effort_(effort) {
  std::erase_if(candidates, [](const Allocation* container) { return !can_be_victim(*container); });
  sort_by_loss(candidates, inputs.now);
  candidates_.assign(candidates.begin(), candidates.end());
}

bool VictimSearch::place(const PendingAsk& ask, const Rules& rules) {
  const Application& application = *ask.application;
  const bool is_choosy = is_confined(ask) || ask.avoidance != nullptr ||
                         !application.blacklist.empty() ||
                         (ask.master && ask.partition->node_count <= kMostNodesWatched);
  const Account& user = ask.user();
  const Likeness likeness{ask.size.amounts, application.leaf->limits_users ? &user : user.parent,
                          application.spec.node_kind, rules.terms};
  if (!is_choosy && failed_.contains(likeness)) return false;
  if (search(ask, rules)) {
    failed_.clear();
    return true;
  }
  if (!is_choosy) failed_.insert(likeness);
  return false;
}

bool VictimSearch::search(const PendingAsk& ask, const Rules& rules) {
  Placement best;
  // An ask that may fall back to its avoided nodes still has them last.
  std::pair<bool, Loss> least;
  int compared = 0;
  absl::flat_hash_set<NodeId> tried;
  const auto consider = [&](const Node& node) {
    if (!tried.insert(node.id()).second || node.partition != ask.partition) return;
    if (!may_use(ask, node) || !fits(ask.need, node.spec.capacity)) return;
    if (inputs_.chooser.filter().is_left_to_tasks(ask, node)) return;
    auto victims = victims_on(ask, node, rules);
    if (!victims) return;
    const std::pair loss{is_avoided(ask, node), loss_of(*victims, inputs_.now)};
    if (!loss.first) compared = victims->empty() ? kNodesCompared : compared + 1;
    if (best.node != nullptr && !(loss < least)) return;
    least = loss;
    best = {.node = &node, .victims = std::move(*victims)};
  };
  const auto goes_on = [&] { return compared < kNodesCompared && --effort_ > 0; };

  std::erase_if(roomy_nodes_, [](const Node* node) { return room_to_come(*node)[kMemory] <= 0; });
  for (auto node = roomy_nodes_.rbegin(); node != roomy_nodes_.rend() && goes_on(); ++node) {
    if (fits(ask.need, room_to_come(**node))) consider(**node);
  }
  // Where only a limit is in the way, a free node will do.
  if (const Node* node = goes_on() ? inputs_.chooser.any_node(ask.entry()) : nullptr)
    consider(*node);
  for (auto next = candidates_.begin(); next != candidates_.end() && goes_on();) {
    const Allocation& container = **next;
    if (!can_be_victim(container) || !rules.is_available(container)) {
      next = candidates_.erase(next);
      continue;
    }
    if (!tried.contains(container.node) && rules.may_take(container)) consider(*container.on_node);
    ++next;
  }
  if (best.node == nullptr) return false;
  trial_.place_after(ask.entry(), *best.node, std::move(best.victims));
  include(*best.node);
  return true;
}

std::optional<VictimSearch::Victims> VictimSearch::victims_on(const PendingAsk& ask,
                                                              const Node& node,
                                                              const Rules& rules) {
  if (!rules.may_claim(node)) return std::nullopt;
  Attempt cheapest = attempt(ask, node, rules, Order::cheapest_first);
  if (cheapest.victims || !cheapest.order_mattered) return std::move(cheapest.victims);
  // Small victims may have used up what their queue can spare, where a large one alone would do.
  return attempt(ask, node, rules, Order::largest_first).victims;
}

VictimSearch::Attempt VictimSearch::attempt(const PendingAsk& ask, const Node& node,
                                            const Rules& rules, Order order) {
  Trial trial = trial_.nested();
  Attempt result;
  Victims victims;
  Shortage shortage(ask, node);
  const auto gather = [&](const auto& containers, bool on_the_node) {
    for (auto next = containers.begin(); next != containers.end() && shortage.any(); ++next) {
      const Allocation& container = **next;
      --effort_;
      if ((container.on_node == &node) != on_the_node || !can_be_victim(container)) continue;
      if (!shortage.is_eased_by(container) || !rules.is_available(container)) continue;
      if (!rules.may_take(container)) {
        result.order_mattered |= !victims.empty();
        continue;
      }
      victims.push_back(&container);
      trial.evict(container);
      shortage = Shortage(ask, node);
    }
  };
  if (shortage.any()) {
    Victims here = inputs_.ledger.on(node);
    sort_by_loss(here, inputs_.now);
    if (order == Order::largest_first) sort_largest_first(here);
    gather(here, true);
  }
  if (shortage.any() && !shortage.on_node()) {
    if (order == Order::cheapest_first) {
      gather(candidates_, false);
    } else if ((effort_ -= std::ssize(candidates_)) > 0) {
      Victims elsewhere(candidates_.begin(), candidates_.end());
      sort_largest_first(elsewhere);
      gather(elsewhere, false);
    }
  }
  if (shortage.any()) return result;
  // A later, larger victim may have made earlier ones needless. The dearest are spared first.
  for (size_t position = victims.size(); position-- > 0;) {
    trial.spare(*victims[position]);
    if (Shortage(ask, node).any()) {
      trial.undo_last();
    } else {
      victims.erase(victims.begin() + static_cast<ptrdiff_t>(position));
    }
  }
  result.victims = std::move(victims);
  return result;
}

}  // namespace heddle::engine
