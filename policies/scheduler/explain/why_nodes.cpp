#include "policies/scheduler/explain/why_nodes.h"

#include <fmt/format.h>

#include "policies/scheduler/explain/phrases.h"
#include "policies/scheduler/limits/room_for_tasks.h"
#include "policies/scheduler/placement/avoided_nodes.h"
#include "policies/scheduler/placement/locality.h"
#include "policies/scheduler/placement/placement.h"

namespace heddle::engine {
namespace {

std::string node_size_key(const ResourceTypes& types, size_t type) {
  if (type == kMemory) return "yarn.nodemanager.resource.memory-mb";
  if (type == kVcores) return "yarn.nodemanager.resource.cpu-vcores";
  return "yarn.nodemanager.resource-type." + types.name(type);
}

}  // namespace

NodeTally::NodeTally(const Cluster& cluster, const Demand& demand)
    : cluster_(cluster), demand_(demand) {
  for (const auto& node : cluster.nodes) {
    if (node) add(*node);
  }
}

std::optional<NodeTally::Bar> NodeTally::bar_to(const Node& node) const {
  const auto in_lane = [&](const Bid& bid) { return bid.lane().partition == node.partition; };
  if (!suits_kind(*demand_.application, node.spec.kind)) return Bar::kind;
  if (std::ranges::none_of(demand_.bids, in_lane)) return Bar::label;
  if (!node.spec.reported) return Bar::late;
  if (!node.spec.takes_work) return Bar::not_taking_work;
  if (is_blacklisted(*demand_.application, node)) return Bar::blacklist;
  if (!is_within_confines(demand_.ask, node.spec)) return Bar::locality;
  if (keeps_off(demand_, node)) return Bar::avoided;
  return std::nullopt;
}

void NodeTally::add(const Node& node) {
  const Resources& need = demand_.need;
  const auto count_lacks = [&](const Resources& room, auto& by_type) {
    const Resources lack = shortfall(need, room);
    for (size_t type = 0; type < kMaxResourceTypes; ++type) by_type[type] += lack[type] > 0;
  };
  ++nodes_;
  if (const std::optional<Bar> bar = bar_to(node)) {
    Closed& those = closed_[static_cast<size_t>(*bar)];
    ++those.nodes;
    if (those.large_enough == nullptr && fits(need, node.spec.capacity)) those.large_enough = &node;
    if (those.with_room == nullptr && fits(need, node.free)) those.with_room = &node;
    return;
  }
  largest_ = max_each(largest_, node.spec.capacity);
  if (!fits(need, node.spec.capacity)) return count_lacks(node.spec.capacity, too_small_);
  ++large_enough_;
  fits_beside_masters_ |= fits(need, node.spec.capacity - node.masters);
  if (!fits(need, node.unallocated())) return count_lacks(node.unallocated(), too_full_);
  if (fits(need, node.free)) {
    if (demand_.ask.master && is_left_to_tasks(cluster_, demand_, node)) {
      left_to_tasks_ = &node;
      return;
    }
    ++with_room_;
    to_borrow_ += node.partition != demand_.partition ? 1 : 0;
    return;
  }
  ++reserved_;
  for (const Reservation* kept : node.reservations) {
    if (kept_for_another_ == nullptr && kept->demand != &demand_) kept_for_another_ = kept;
  }
}

std::string NodeTally::ruled_out() const {
  std::vector<std::string> parts;
  const auto mention = [&](int64_t count, const std::string& reason) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, reason));
  };
  mention(closed(Bar::kind).nodes, demand_.application->spec.node_kind == NodeKind::stock
                                       ? "as not stock NodeManagers"
                                       : "as not Heddle's agents");
  mention(closed(Bar::label).nodes, "by label");
  mention(closed(Bar::late).nodes, "as yet to report");
  mention(closed(Bar::not_taking_work).nodes, "as draining, unhealthy or silent");
  mention(closed(Bar::blacklist).nodes, "by the blacklist");
  mention(closed(Bar::locality).nodes, "by strict locality");
  mention(closed(Bar::avoided).nodes, "as avoided after failures");
  const ResourceTypes& types = cluster_.plan->types;
  for (size_t type = 0; type < types.size(); ++type) {
    mention(too_small_[type], "as too small in " + types.name(type));
    mention(too_full_[type], "for too little free " + types.name(type));
  }
  mention(left_to_tasks_ != nullptr ? 1 : 0, "as left to tasks");
  mention(reserved_, "as reserved");
  return fmt::format("Ruled out, of {}: {}.", counted(nodes_, "node"), fmt::join(parts, ", "));
}

std::string NodeTally::how_to_open(Bar bar, const Node& node) const {
  switch (bar) {
    case Bar::kind:
      return "is of the other kind: start a node of the kind that it needs.";
    case Bar::label:
      return fmt::format(
          "has {}, and it asks for {}: change the ask's label, or the node's (yarn rmadmin "
          "-replaceLabelsOnNode).",
          node.spec.label.empty() ? "no label" : "label " + node.spec.label,
          demand_.ask.label.empty() ? "none" : "label " + demand_.ask.label);
    case Bar::late:
      return fmt::format("has yet to report after a restart ({}).", kRecoveryWaitKey);
    case Bar::not_taking_work:
      return "takes no work: `heddle nodes` says why.";
    case Bar::blacklist:
      return "is on the application's blacklist, which its master or `--exclude` sets.";
    case Bar::locality:
      return "is not among the hosts and racks that the ask insists on: relax its locality.";
    case Bar::avoided:
      break;
  }
  return "is avoided after failures there.";
}

std::string NodeTally::how_to_fit() const {
  const QueuePlan& plan = *cluster_.plan;
  const size_t type = first_lacking(demand_.need, largest_);
  if (type == kMaxResourceTypes) return "Ask for less, or add a node that has all of it.";
  const std::string most =
      fmt::format("The largest that it may use has {} ({})", amount(cluster_, largest_, type),
                  node_size_key(plan.types, type));
  const int64_t asked_mb = demand_.ask.unrounded.memory_mb;
  if (type != kMemory || asked_mb == 0 || asked_mb > largest_[kMemory])
    return most + ": ask for less, or add a larger one.";
  const bool by_increment =
      plan.dialect == Dialect::fair && demand_.ask.size[kMemory] > plan.minimum_allocation[kMemory];
  return fmt::format("{}, and its {} were rounded up ({}).", most,
                     amount(cluster_, {{asked_mb}}, kMemory),
                     by_increment ? "yarn.resource-types.memory-mb.increment-allocation"
                                  : "yarn.scheduler.minimum-allocation-mb");
}

std::string NodeTally::none_fits(std::string_view waiting) const {
  if (nodes_ == 0) return fmt::format("The cluster has no nodes: start an agent; {}.", waiting);
  if (closed(Bar::kind).nodes == nodes_) {
    return fmt::format(
        "It needs {}, and the cluster has none; {}.",
        demand_.application->spec.node_kind == NodeKind::stock
            ? "a stock NodeManager (for a type in heddle.stock-nodes.application-types, the tag "
              "heddle-stock-nodes, or its master's runtime or auxiliary service)"
            : "one of Heddle's agents, as `heddle run` does",
        waiting);
  }
  // The later its bar, the nearer a node came to serving.
  std::string remedy;
  for (size_t bar = kBars; bar-- > 0 && remedy.empty();) {
    const Node* node = closed_[bar].large_enough;
    if (node == nullptr || (static_cast<Bar>(bar) <= Bar::label && !largest_.is_zero())) continue;
    remedy = fmt::format("{} is large enough, but {}", node->spec.name,
                         how_to_open(static_cast<Bar>(bar), *node));
  }
  if (remedy.empty()) {
    remedy =
        largest_.is_zero() ? "Add a node that it may use, of that size or more." : how_to_fit();
  }
  return fmt::format("No node{} could take it even when empty; {}. {} {}",
                     under_label(*demand_.partition), waiting, remedy, ruled_out());
}

std::string NodeTally::none_has_room() const {
  std::string text = ruled_out();
  if (!fits_beside_masters_ && !demand_.ask.master) {
    text +=
        " Masters leave too little of each node that is large enough, so it is no help that tasks "
        "end: ask for less, add a node, or end another application whose master is there.";
  }
  if (kept_for_another_ != nullptr) {
    const Demand& other = *kept_for_another_->demand;
    return text + fmt::format(" The room on {} is kept for a container of {} of {}.",
                              kept_for_another_->node->spec.name, amounts(cluster_, other.ask.size),
                              to_string(other.application->spec.id));
  }
  for (const Bar bar : {Bar::locality, Bar::blacklist, Bar::not_taking_work, Bar::late}) {
    const Node* node = closed(bar).with_room;
    if (node == nullptr) continue;
    return text + fmt::format(" {} {}{}", node->spec.name, bar == Bar::late ? "" : "has room, but ",
                              how_to_open(bar, *node));
  }
  return text;
}

}  // namespace heddle::engine
