#include "policies/scheduler/explain/why_nodes.h"

#include <fmt/format.h>

#include "policies/config/keys/agent_keys.h"
#include "policies/config/keys/bridge_keys.h"
#include "policies/config/keys/daemon_keys.h"
#include "policies/config/keys/image_keys.h"
#include "policies/config/keys/master_keys.h"
#include "policies/config/keys/resource_keys.h"
#include "policies/scheduler/phrases.h"
#include "policies/shares/measure.h"

namespace heddle::engine {
namespace {

std::string node_size_key(const ResourceTypes& types, size_t type) {
  if (type == kMemory) return std::string(keys::kNodeMemory.name);
  if (type == kVcores) return std::string(keys::kNodeVcores.name);
  return keys::kNodeResource.with(types.name(type)).name;
}

}  // namespace

NodeTally::NodeTally(const Nodes& nodes, const NodeFilter& filter, const Reservations& reservations,
                     const PendingAsk& ask)
    : filter_(filter), reservations_(reservations), ask_(ask) {
  for (const auto& node : nodes.all()) {
    if (node) add(*node);
  }
}

void NodeTally::add(const Node& node) {
  const auto count_lacks = [&](const Resources& room, auto& by_type) {
    const Resources lack = shortfall(ask_.need, room);
    for (size_t type = 0; type < kMaxResourceTypes; ++type) by_type[type] += lack[type] > 0;
  };
  ++nodes_;
  const std::optional<NodeRefusal> refusal = filter_.refusal(ask_, node, PoolKind::guaranteed);
  if (const std::optional<Exclusion> exclusion = exclusion_of(ask_, node)) {
    Closed& those = closed_[static_cast<size_t>(*exclusion)];
    ++those.nodes;
    if (those.large_enough == nullptr && refusal != NodeRefusal::too_small)
      those.large_enough = &node;
    if (those.with_room == nullptr && refusal == NodeRefusal::excluded) those.with_room = &node;
    return;
  }
  largest_ = max_each(largest_, node.spec.capacity);
  if (refusal == NodeRefusal::too_small) return count_lacks(node.spec.capacity, too_small_);
  ++large_enough_;
  fits_beside_masters_ |= fits(ask_.need, node.spec.capacity - node.masters);
  if (!refusal) {
    ++with_room_;
    to_borrow_ += node.partition != ask_.partition ? 1 : 0;
  } else if (refusal == NodeRefusal::too_full) {
    count_lacks(node.unallocated(), too_full_);
  } else if (refusal == NodeRefusal::left_to_tasks) {
    left_to_tasks_ = &node;
  } else {
    ++reserved_;
    for (const Reservation* kept : reservations_.on(node)) {
      if (kept_for_another_ == nullptr && kept->ask != &ask_) kept_for_another_ = kept;
    }
  }
}

namespace {

std::string needs_of(const ApplicationSpec& application) {
  std::vector<std::string> needs;
  std::ranges::transform(application.needs, std::back_inserter(needs), describe_offer);
  return fmt::to_string(fmt::join(needs, " and "));
}

std::string nodes_for(const ApplicationSpec& application) {
  if (application.node_kind == NodeKind::stock) return "stock NodeManagers";
  return application.needs.empty() ? "Heddle's agents" : "nodes with " + needs_of(application);
}

std::string node_needed_by(const ApplicationSpec& application) {
  if (application.node_kind == NodeKind::stock) {
    return fmt::format(
        "a stock NodeManager (for a type in {}, the tag heddle-stock-nodes, or its master's "
        "runtime)",
        keys::kStockNodeTypes);
  }
  if (application.needs.empty()) return "one of Heddle's agents, as `heddle run` does";
  return fmt::format("a node with {} (see {}, {} and `heddle nodes`)", needs_of(application),
                     keys::kAuxiliaryServices, keys::kAllowedRuntimes);
}

}  // namespace

std::string NodeTally::ruled_out() const {
  std::vector<std::string> parts;
  const auto mention = [&](int64_t count, const std::string& reason) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, reason));
  };
  mention(closed(Exclusion::kind).nodes, "as not " + nodes_for(ask_.application->spec));
  mention(closed(Exclusion::label).nodes, "by label");
  mention(closed(Exclusion::late).nodes, "as yet to report");
  mention(closed(Exclusion::not_taking_work).nodes, "as draining, unhealthy or silent");
  mention(closed(Exclusion::blacklist).nodes, "by the blacklist");
  mention(closed(Exclusion::locality).nodes, "by strict locality");
  mention(closed(Exclusion::avoided).nodes, "as avoided after failures");
  const ResourceTypes& types = ask_.plan().types;
  for (size_t type = 0; type < types.size(); ++type) {
    mention(too_small_[type], "as too small in " + types.name(type));
    mention(too_full_[type], "for too little free " + types.name(type));
  }
  mention(left_to_tasks_ != nullptr ? 1 : 0, "as left to tasks");
  mention(reserved_, "as reserved");
  return fmt::format("Ruled out, of {}: {}.", counted(nodes_, "node"), fmt::join(parts, ", "));
}

std::string NodeTally::how_to_open(Exclusion exclusion, const Node& node) const {
  switch (exclusion) {
    case Exclusion::kind:
      return fmt::format("is not among the {}: start one of those.",
                         nodes_for(ask_.application->spec));
    case Exclusion::label:
      return fmt::format(
          "has {}, and it asks for {}: change the ask's label, or the node's (yarn rmadmin "
          "-replaceLabelsOnNode).",
          node.spec.label.empty() ? "no label" : "label " + node.spec.label,
          ask_.label.empty() ? "none" : "label " + ask_.label);
    case Exclusion::late:
      return fmt::format("has yet to report after a restart ({}).", keys::kRecoveryWait);
    case Exclusion::not_taking_work:
      return "takes no work: `heddle nodes` says why.";
    case Exclusion::blacklist:
      return "is on the application's blacklist, which its master or `--exclude` sets.";
    case Exclusion::locality:
      return "is not among the hosts and racks that the ask insists on: relax its locality.";
    case Exclusion::avoided:
      break;
  }
  return "is avoided after failures there.";
}

std::string NodeTally::how_to_fit() const {
  const QueuePlan& plan = ask_.plan();
  const size_t type = first_lacking(ask_.need, largest_);
  if (type == kMaxResourceTypes) return "Ask for less, or add a node that has all of it.";
  const std::string most =
      fmt::format("The largest that it may use has {} ({})", amount(ask_.plan(), largest_, type),
                  node_size_key(plan.types, type));
  const int64_t asked_mb = ask_.unrounded.memory_mb;
  if (type != kMemory || asked_mb == 0 || asked_mb > largest_[kMemory])
    return most + ": ask for less, or add a larger one.";
  const bool by_increment =
      plan.dialect == Dialect::fair && ask_.size[kMemory] > plan.minimum_allocation[kMemory];
  return fmt::format("{}, and its {} were rounded up ({}).", most,
                     amount(ask_.plan(), {{asked_mb}}, kMemory),
                     by_increment ? keys::kTypeIncrementAllocation.with("memory-mb").name
                                  : std::string(keys::kMinimumAllocationMb.name));
}

std::string NodeTally::none_fits(std::string_view waiting) const {
  if (nodes_ == 0) return fmt::format("The cluster has no nodes: start an agent; {}.", waiting);
  if (closed(Exclusion::kind).nodes == nodes_) {
    return fmt::format("It needs {}, and the cluster has none; {}.",
                       node_needed_by(ask_.application->spec), waiting);
  }
  // The later its exclusion, the nearer a node came to serving.
  std::string remedy;
  for (size_t exclusion = kExclusions; exclusion-- > 0 && remedy.empty();) {
    const Node* node = closed_[exclusion].large_enough;
    if (node == nullptr ||
        (static_cast<Exclusion>(exclusion) <= Exclusion::label && !largest_.is_zero()))
      continue;
    remedy = fmt::format("{} is large enough, but {}", node->spec.name,
                         how_to_open(static_cast<Exclusion>(exclusion), *node));
  }
  if (remedy.empty()) {
    remedy =
        largest_.is_zero() ? "Add a node that it may use, of that size or more." : how_to_fit();
  }
  return fmt::format("No node{} could take it even when empty; {}. {} {}",
                     under_label(*ask_.partition), waiting, remedy, ruled_out());
}

std::string NodeTally::none_has_room() const {
  std::string text = ruled_out();
  if (!fits_beside_masters_ && !ask_.master) {
    text +=
        " Masters leave too little of each node that is large enough, so it is no help that tasks "
        "end: ask for less, add a node, or end another application whose master is there.";
  }
  if (kept_for_another_ != nullptr) {
    const PendingAsk& other = *kept_for_another_->ask;
    return text + fmt::format(" The room on {} is kept for a container of {} of {}.",
                              kept_for_another_->node->spec.name, amounts(ask_.plan(), other.size),
                              to_string(other.application->spec.id));
  }
  for (const Exclusion exclusion :
       {Exclusion::locality, Exclusion::blacklist, Exclusion::not_taking_work, Exclusion::late}) {
    const Node* node = closed(exclusion).with_room;
    if (node == nullptr) continue;
    return text + fmt::format(" {} {}{}", node->spec.name,
                              exclusion == Exclusion::late ? "" : "has room, but ",
                              how_to_open(exclusion, *node));
  }
  return text;
}

}  // namespace heddle::engine
