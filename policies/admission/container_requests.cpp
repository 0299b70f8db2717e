#include "policies/admission/container_requests.h"

#include <fmt/format.h>

#include "policies/config/keys/fair_keys.h"
#include "policies/config/keys/queue_keys.h"
#include "policies/config/keys/resource_keys.h"
#include "policies/model/input_error.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

std::string maximum_allocation_key(const QueuePlan& plan, const QueueSpec& leaf, size_t type) {
  const auto& own = leaf.admission.maximum_allocation;
  if (own && (!plan.maximum_allocation || (*own)[type] != (*plan.maximum_allocation)[type])) {
    return fmt::format(
        "{} of {}",
        plan.dialect == Dialect::fair ? keys::kMaxContainerElement : keys::kQueueMaximumAllocation,
        leaf.path);
  }
  if (type == kMemory) return std::string(keys::kMaximumAllocationMb);
  if (type == kVcores) return std::string(keys::kMaximumAllocationVcores);
  return keys::kTypeMaximumAllocation.with(plan.types.name(type)).name;
}

const std::optional<Resources>& configured_maximum(const QueuePlan& plan, const QueueSpec& queue) {
  return queue.admission.maximum_allocation ? queue.admission.maximum_allocation
                                            : plan.maximum_allocation;
}

bool limited_by_node(const QueuePlan& plan, const QueueSpec& queue, size_t type) {
  return !configured_maximum(plan, queue) || plan.limited_by_largest_node[type];
}

Resources declared_amounts(const ResourceTypes& types, NamedResources request) {
  // A client lists every type in its own files, even those unknown here, with an amount of 0.
  std::erase_if(request, [](const NamedAmount& each) { return each.amount == 0; });
  try {
    return types.dense(request);
  } catch (const InputError& error) {
    throw InvalidResources(error.what());
  }
}

}  // namespace

Resources maximum_request(const QueuePlan& plan, const QueueSpec& queue,
                          const std::optional<Resources>& largest_node, Asker asker) {
  Resources most;
  for (size_t type = 0; type < plan.types.size(); ++type) {
    if (limited_by_node(plan, queue, type)) {
      most[type] = largest_node ? (*largest_node)[type] : kMaxAmount;
    } else {
      most[type] = (*configured_maximum(plan, queue))[type];
      if (asker == Asker::hadoop && largest_node)
        most[type] = std::min(most[type], (*largest_node)[type]);
    }
  }
  return most;
}

Resources maximum_for_hadoop(const QueuePlan& plan, const QueueSpec& queue,
                             const std::optional<Resources>& largest_node) {
  Resources most = maximum_request(plan, queue, largest_node, Asker::hadoop);
  for (int64_t& amount : most.amounts) amount = std::min<int64_t>(amount, INT32_MAX);
  return most;
}

Resources normalize_request(const QueuePlan& plan, const QueueSpec& leaf, const Resources& request,
                            const std::optional<Resources>& largest_node, Asker asker) {
  const Resources maximum = maximum_request(plan, leaf, largest_node, asker);
  Resources granted;
  for (size_t type = 0; type < plan.types.size(); ++type) {
    const int64_t most = maximum[type];
    const bool by_node =
        limited_by_node(plan, leaf, type) || most < (*configured_maximum(plan, leaf))[type];
    if (request[type] < 0) {
      throw InvalidResources(fmt::format("a container cannot have {}={}, which is below 0",
                                         plan.types.name(type), request[type]));
    }
    if (request[type] > most) {
      throw InvalidResources(fmt::format(
          "a container of {0}={1} is above the maximum allocation, {0}={2} ({3}); ask for less",
          plan.types.name(type), request[type], most,
          by_node ? "the most that any node has" : maximum_allocation_key(plan, leaf, type)));
    }
    const int64_t step = std::max<int64_t>(plan.allocation_step[type], 1);
    const int64_t wanted = std::max(request[type], plan.minimum_allocation[type]);
    granted[type] = std::min((wanted + step - 1) / step * step, most);
  }
  if (plan.calculator == Calculator::memory_only) granted[kVcores] = 1;
  return granted;
}

Resources choose_size(const QueuePlan& plan, const QueueSpec& leaf, NamedResources request,
                      const std::optional<Resources>& largest_node, Asker asker) {
  const Resources size = normalize_request(
      plan, leaf, declared_amounts(plan.types, std::move(request)), largest_node, asker);
  if (size[kMemory] == 0) throw InvalidResources("a task needs some memory; ask for memory-mb");
  return size;
}

std::string choose_label(const QueueSpec& leaf, const std::optional<std::string>& requested) {
  std::string label = requested ? std::string(trimmed(*requested)) : leaf.default_label;
  if (label.find("&&") != std::string::npos) {
    throw InvalidLabel(
        fmt::format("{} names several labels, and a node has one", in_quotes(label)));
  }
  const auto& accessible = leaf.accessible_labels;
  if (label.empty() || !accessible || std::ranges::find(*accessible, label) != accessible->end()) {
    return label;
  }
  throw InvalidLabel(
      fmt::format("queue {} cannot use label {}: {} gives it {}", leaf.path, in_quotes(label),
                  keys::of_queue(leaf.path, keys::kQueueLabels),
                  accessible->empty() ? "none" : fmt::format("{}", fmt::join(*accessible, ", "))));
}

}  // namespace heddle
