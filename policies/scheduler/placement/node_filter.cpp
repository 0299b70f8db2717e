#include "policies/scheduler/placement/node_filter.h"

#include "policies/scheduler/asks/locality.h"
#include "policies/scheduler/nodes/opportunistic_room.h"
#include "policies/scheduler/queues/queue.h"
#include "policies/shares/master_limit.h"
#include "policies/shares/measure.h"

namespace heddle::engine {
namespace {

bool is_blacklisted(const Application& application, const Node& node) {
  const auto& blacklist = application.blacklist;
  return !blacklist.empty() &&
         (blacklist.contains(node.spec.host) || blacklist.contains(node.spec.rack));
}

// The other nodes may be held for ever.
Time end_of_wait_for_other_nodes(const PendingAsk& master) {
  constexpr Duration kLongestWait = std::chrono::minutes(10);
  return std::max(master.last_granted, master.waiting_since()) + kLongestWait;
}

}  // namespace

std::optional<Exclusion> exclusion_of(const PendingAsk& ask, const Node& node) {
  const auto is_in_partition = [&](const AskEntry& entry) {
    return entry.pool().partition == node.partition;
  };
  if (!ask.application->spec.may_run_on(node.spec.traits)) return Exclusion::kind;
  if (node.partition != ask.partition && std::ranges::none_of(ask.entries, is_in_partition))
    return Exclusion::label;
  if (!node.spec.takes_work)
    return node.spec.reported ? Exclusion::not_taking_work : Exclusion::late;
  if (is_blacklisted(*ask.application, node)) return Exclusion::blacklist;
  if (ask.strict_locality && !is_within_confines(ask, node.spec)) return Exclusion::locality;
  if (is_avoided(ask, node) && ask.avoidance->until) return Exclusion::avoided;
  return std::nullopt;
}

bool could_take(const PendingAsk& ask, const Node& node) {
  return fits(ask.need, node.spec.capacity) &&
         exclusion_of(ask, node).value_or(Exclusion::avoided) == Exclusion::avoided;
}

// Room is the cheapest to check, and the most often lacking.
std::optional<NodeRefusal> NodeFilter::refusal(const PendingAsk& ask, const Node& node,
                                               PoolKind kind) const {
  const bool has_room = fits(ask.need, node.free);
  if (kind == PoolKind::opportunistic) {
    if (has_room || !fits(ask.need, opportunistic_room(ask.plan(), node)))
      return NodeRefusal::no_opportunistic_room;
  } else if (!has_room) {
    if (!fits(ask.need, node.spec.capacity)) return NodeRefusal::too_small;
    return node.reservations > 0 && fits(ask.need, node.unallocated()) ? NodeRefusal::reserved
                                                                       : NodeRefusal::too_full;
  }
  if (exclusion_of(ask, node)) return NodeRefusal::excluded;
  if (is_left_to_tasks(ask, node)) return NodeRefusal::left_to_tasks;
  return std::nullopt;
}

bool NodeFilter::has_yet_to_ask(const Allocation& master) const {
  return ledger_.of(*master.owner).size() == 1 && asks_.of(*master.owner).empty() &&
         now_ < master.granted + kTimeToAsk;
}

// How much of a node of that size it may be waiting for, or 0 if that is little. Where every node
// has masters, only a quarter of one is sure to be free of them. One that runs tasks will get their
// room back.
double NodeFilter::need_of_master(const Allocation& master, const Resources& size) const {
  if (has_yet_to_ask(master)) return 1;
  const Resources little = part_of(size, ledger_.of(*master.owner).size() == 1 ? 0.25 : 0.5);
  const Measure of_node(master.owner->leaf->plan->calculator, size);
  double most = 0;
  for (const auto& [id, ask] : asks_.of(*master.owner)) {
    if (ask->partition == master.on_node->partition && fits(ask->need, size) &&
        !fits(ask->need, little)) {
      most = std::max(most, of_node.dominant_share(ask->need));
    }
  }
  return most;
}

double NodeFilter::need_of_masters_on(const Node& node, const Resources& size) const {
  double most = 0;
  if (node.masters.is_zero()) return most;
  for (const Allocation* held : ledger_.on(node)) {
    if (held->master()) most = std::max(most, need_of_master(*held, size));
  }
  return most;
}

bool NodeFilter::is_last_clear_node(const PendingAsk& master, const Node& node) const {
  const Partition& partition = *node.partition;
  if (partition.node_count > kMostNodesWatched || is_confined(master) ||
      now_ >= end_of_wait_for_other_nodes(master) ||
      chosen_master_share(master.plan(), master.leaf().spec(), master.partition->label)) {
    return false;
  }
  const Resources size = need_of(master.plan().calculator, node.spec.capacity);
  const double here = need_of_masters_on(node, size);
  bool is_needed = false;
  bool has_other_choice = false;
  for (const Node* other : partition.nodes) {
    if (other == nullptr || other == &node || !other->spec.takes_work) continue;
    if (need_of_masters_on(*other, size) > here) {
      is_needed = true;
    } else if (size.fits_in(other->spec.capacity)) {
      return false;
    }
    has_other_choice |=
        may_use(master, *other) && fits(master.need, other->spec.capacity - other->masters);
  }
  return is_needed && has_other_choice;
}

Time NodeFilter::leaves_to_tasks_until(const PendingAsk& master) const {
  Time first = end_of_wait_for_other_nodes(master);
  for (const Node* node : master.partition->nodes) {
    if (node == nullptr) continue;
    for (const Allocation* held : ledger_.on(*node)) {
      if (held->master() && has_yet_to_ask(*held))
        first = std::min(first, held->granted + kTimeToAsk);
    }
  }
  return first;
}

}  // namespace heddle::engine
