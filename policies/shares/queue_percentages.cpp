#include "policies/shares/queue_percentages.h"

#include <algorithm>

#include "policies/model/partition_settings.h"
#include "policies/shares/capacity.h"

namespace heddle {
namespace {

// By the plan's calculator, and in floats, as YARN divides. 0 if `whole` is nothing.
double reported_ratio(const QueuePlan& plan, const Resources& part, const Resources& whole) {
  const size_t types = plan.calculator == Calculator::memory_only ? 1 : plan.types.size();
  float largest = 0;
  for (size_t type = 0; type < types; ++type) {
    if (whole[type] == 0) continue;
    largest = std::max(largest, static_cast<float>(part[type]) / static_cast<float>(whole[type]));
  }
  return largest;
}

std::optional<double> configured_as(Portion::Unit unit, const PortionVector& portions) {
  const Portion& memory = portions[kMemory];
  return memory.unit == unit ? std::optional(memory.share.to_double()) : std::nullopt;
}

std::vector<QueuePercentages> fair_percentages(const QueuePlan& plan,
                                               std::span<const QueueAmounts> amounts) {
  std::vector<QueuePercentages> all;
  for (const QueueAmounts& queue : amounts) {
    const Resources share{{queue.fair_share[kMemory]}};
    all.push_back({.capacity = reported_ratio(plan, share, amounts[0].maximum),
                   .used = reported_ratio(plan, queue.used, share)});
  }
  return all;
}

}  // namespace

std::vector<QueuePercentages> compute_queue_percentages(const QueuePlan& plan,
                                                        const QueueTree& tree,
                                                        std::string_view label,
                                                        std::span<const QueueAmounts> amounts) {
  if (plan.dialect == Dialect::fair) return fair_percentages(plan, amounts);
  const Resources& size = amounts[0].maximum;
  const std::vector<Fraction> shares = compute_guaranteed_shares(plan, tree, label, size);
  std::vector<QueuePercentages> all(tree.size());
  all[0] = {.capacity = 1, .absolute_capacity = 1, .absolute_maximum = 1};
  for (size_t queue = 0; queue < tree.size(); ++queue) {
    QueuePercentages& out = all[queue];
    const QueueAmounts& own = amounts[queue];
    out.used = reported_ratio(plan, own.used, own.minimum);
    out.absolute_used = reported_ratio(plan, own.used, size);
    const PartitionSettings* settings = find_partition_settings(plan.dialect, tree[queue], label);
    if (queue == 0 || settings == nullptr) continue;

    const size_t parent = *tree[queue].parent;
    const double share = shares[queue].to_double();
    const double parents_share = shares[parent].to_double();
    out.weight = configured_as(Portion::Unit::weight, settings->minimum);
    out.capacity = configured_as(Portion::Unit::of_parent, settings->minimum)
                       .value_or(parents_share == 0 ? 0 : share / parents_share);
    out.absolute_capacity = size.is_zero() ? out.capacity * all[parent].absolute_capacity : share;

    const auto configured =
        settings->maximum ? configured_as(Portion::Unit::of_parent, *settings->maximum) : 1.0;
    out.maximum = configured.value_or(reported_ratio(plan, own.maximum, amounts[parent].maximum));
    out.absolute_maximum = configured ? *configured * all[parent].absolute_maximum
                                      : reported_ratio(plan, own.maximum, size);
  }
  return all;
}

ApplicationPercentages compute_application_percentages(const QueuePlan& plan, const Resources& held,
                                                       const QueueAmounts& leaf,
                                                       const QueueAmounts& root) {
  const Resources& share = plan.dialect == Dialect::fair ? leaf.fair_share : leaf.minimum;
  return {reported_ratio(plan, held, share), reported_ratio(plan, held, root.maximum)};
}

std::vector<Resources> compute_steady_shares(const QueuePlan& plan, const QueueTree& tree,
                                             const Resources& cluster_size) {
  return compute_fair_shares(tree, compute_capacities(plan, tree, "", cluster_size),
                             std::vector<bool>(tree.size(), true), cluster_size);
}

}  // namespace heddle
