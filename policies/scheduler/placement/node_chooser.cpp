#include "policies/scheduler/placement/node_chooser.h"

#include "policies/scheduler/asks/locality.h"
#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/placement/node_search.h"
#include "policies/shares/measure.h"

namespace heddle::engine {
namespace {

bool packs(const AskEntry& entry) {
  return entry.ask->plan().placement.node_choice == NodeChoice::pack;
}

bool is_worth_waiting_for(const PendingAsk& ask, std::span<const Place* const> places) {
  return std::ranges::any_of(places, [&](const Place* place) {
    return std::ranges::any_of(place->nodes, [&](const Node* node) {
      return node->partition == ask.partition && may_use(ask, *node) &&
             fits(ask.need, node->spec.capacity);
    });
  });
}

// Masters go to the node of lowest cost, which leaves large nodes, and the last ones without
// masters, to tasks.
std::pair<bool, double> cost_of_master_on(const Node* node) {
  const Partition& partition = *node->partition;
  const bool few_are_whole = 2 * (partition.nodes_with_masters + 1) > partition.node_count;
  return {few_are_whole && node->masters.is_zero(),
          partition.measure.dominant_share(node->spec.capacity)};
}

}  // namespace

// Spreading goes round the nodes; packing always starts from the first.
template <class Accept>
const Node* NodeChooser::search(const AskEntry& entry, Accept accept) const {
  if (lacks_its_kind(entry)) return nullptr;
  return search_nodes(entry, *entry.pool().nodes, packs(entry) ? 0 : cursors_[entry.pool().key],
                      accept);
}

NodeChooser::Choice NodeChooser::choose(const AskEntry& entry) {
  const PendingAsk& ask = *entry.ask;
  if (ask.avoidance != nullptr && !ask.avoidance->until) return {least_avoided(entry)};
  if (names_places(ask)) return choose_preferred(entry);
  return {ask.master ? node_for_master(entry) : any_node(entry)};
}

const Node* NodeChooser::any_node(const AskEntry& entry) const {
  return search(entry, [&](const Node& node) { return filter_.can_serve(entry, node); });
}

std::vector<const Node*> NodeChooser::nodes_with_room(const AskEntry& entry, size_t most) const {
  std::vector<const Node*> nodes;
  if (most == 0) return nodes;
  search(entry, [&](const Node& node) {
    if (filter_.can_serve(entry, node)) nodes.push_back(&node);
    return nodes.size() == most;
  });
  return nodes;
}

const Node* NodeChooser::best_in(const AskEntry& entry, Places places) const {
  const Node* best = nullptr;
  for (const Place* place : places) {
    for (const Node* node : place->nodes) {
      if (!filter_.can_serve(entry, *node)) continue;
      if (packs(entry)) return node;
      if (best == nullptr || node->free[kMemory] > best->free[kMemory]) best = node;
    }
  }
  return best;
}

// A rack may be most of the cluster, so the nodes with room are tried first. Its own list is read
// only when many of those are elsewhere.
const Node* NodeChooser::best_in_racks(const AskEntry& entry, Places racks) const {
  constexpr int kMostTried = 32;
  if (racks.empty()) return nullptr;
  int tried = 0;
  const Node* node = search(entry, [&](const Node& candidate) {
    return ++tried > kMostTried || (std::ranges::find(racks, candidate.rack) != racks.end() &&
                                    filter_.can_serve(entry, candidate));
  });
  return tried > kMostTried ? best_in(entry, racks) : node;
}

// The delay runs from the first node that the ask passes up, so time spent behind others in the
// order does not use it up.
NodeChooser::Choice NodeChooser::choose_preferred(const AskEntry& entry) {
  const PendingAsk& ask = *entry.ask;
  const Preferences preferences = preferences_of(nodes_, ask);
  if (const Node* node = best_in(entry, preferences.hosts)) return {node};
  const Node* in_rack = best_in_racks(entry, preferences.racks);
  const Node* fallback = in_rack != nullptr || is_confined(ask) ? in_rack : any_node(entry);
  if (fallback == nullptr) return {};

  const auto& settings = ask.plan().placement;
  Time until = asks_.pass_up_node(ask);
  if (is_worth_waiting_for(ask, preferences.hosts)) until += settings.host_delay;
  if (in_rack == nullptr && is_worth_waiting_for(ask, preferences.racks))
    until += settings.rack_delay;
  return now_ >= until ? Choice{fallback} : Choice{.wait_until = until};
}

const Node* NodeChooser::node_for_master(const AskEntry& entry) const {
  constexpr size_t kMostCompared = 16;
  const std::vector<const Node*> nodes = nodes_with_room(entry, kMostCompared);
  return nodes.empty() ? nullptr : std::ranges::min(nodes, {}, cost_of_master_on);
}

// For an ask that has waited too long for the others. Avoided nodes still come last, and the most
// shunned last of all.
const Node* NodeChooser::least_avoided(const AskEntry& entry) const {
  const PendingAsk& ask = *entry.ask;
  const Node* node = search(entry, [&](const Node& candidate) {
    return !is_avoided(ask, candidate) && filter_.can_serve(entry, candidate);
  });
  for (auto name = ask.avoided_nodes.rbegin(); node == nullptr && name != ask.avoided_nodes.rend();
       ++name) {
    const Node* avoided = nodes_.find(*name);
    if (avoided != nullptr && filter_.can_serve(entry, *avoided)) node = avoided;
  }
  return node;
}

// A copy has no vacant slots, so a cursor is saved as the number of nodes before it.
void NodeChooser::save(SchedulerSnapshot& snapshot) const {
  for (SchedulerSnapshot::Partition& saved : snapshot.partitions) {
    const Partition& partition = *nodes_.find_partition(saved.label);
    for (size_t kind = 0; kind < kPoolKinds; ++kind) {
      const auto before = std::span(partition.nodes).first(cursors_[partition.pools[kind].key]);
      saved.cursors[kind] =
          before.size() - static_cast<size_t>(std::ranges::count(before, nullptr));
    }
  }
}

void NodeChooser::restore(const SchedulerSnapshot& snapshot) {
  for (const SchedulerSnapshot::Partition& saved : snapshot.partitions) {
    const Partition& partition = *nodes_.find_partition(saved.label);
    for (size_t kind = 0; kind < kPoolKinds; ++kind)
      cursors_.edit(partition.pools[kind].key) = saved.cursors[kind];
  }
}

}  // namespace heddle::engine
