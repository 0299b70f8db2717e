#include "policies/shares/master_limit.h"

#include "policies/shares/measure.h"

namespace heddle {

std::optional<Fraction> master_share_in(const QueueSpec& leaf, std::string_view label) {
  const auto settings = leaf.partitions.find(label);
  const bool own = settings != leaf.partitions.end() && settings->second.master_share;
  return own ? settings->second.master_share : leaf.master_share;
}

std::optional<double> chosen_master_share(const QueuePlan& plan, const QueueSpec& leaf,
                                          std::string_view label) {
  const Fraction all = Fraction::whole(1);
  const Fraction share = master_share_in(leaf, label).value_or(all);
  const bool by_default =
      !plan.has_queue_file || (leaf.dynamic && share == all && plan.dialect == Dialect::capacity);
  if (by_default || share <= Fraction::percent(50)) return std::nullopt;
  return std::min(share, all).to_double();
}

std::optional<Resources> master_limit(const QueuePlan& plan, const QueueSpec& leaf,
                                      const MasterLimitBasis& basis) {
  const std::optional<Fraction> share = master_share_in(leaf, basis.label);
  if (!share) return std::nullopt;
  if (plan.dialect == Dialect::fair) {
    // A policy that divides only memory gives no share of the other types.
    Resources base = basis.fair_share;
    for (size_t type = 0; type < kMaxResourceTypes; ++type) {
      if (base[type] == 0) base[type] = basis.reachable[type];
    }
    return engine::part_of(base, share->to_double());
  }
  const Resources reach = engine::round_down(basis.reachable, plan.minimum_allocation);
  const bool reaches_guarantee = plan.calculator == Calculator::memory_only
                                     ? basis.minimum[kMemory] <= reach[kMemory]
                                     : basis.minimum.fits_in(reach);
  const Resources& base = basis.label.empty() && reaches_guarantee ? reach : basis.minimum;
  return engine::round_up(engine::part_of(base, share->to_double()), plan.minimum_allocation);
}

std::optional<Resources> user_master_limit(const QueuePlan& plan, const QueueSpec& leaf,
                                           const MasterLimitBasis& basis, int64_t active_users,
                                           Fraction user_weight) {
  const std::optional<Resources> queue_limit = master_limit(plan, leaf, basis);
  if (!queue_limit || !leaf.user_limit) return queue_limit;
  double part = master_share_in(leaf, basis.label)->to_double();
  if (const std::optional<Fraction>& factor = leaf.user_limit->factor) {
    const double equal_part = 1.0 / static_cast<double>(std::max<int64_t>(active_users, 1));
    const double user_part = std::max(leaf.user_limit->minimum_share.to_double(), equal_part);
    part *= std::min(user_part * user_weight.to_double(), 1.0) * factor->to_double();
  }
  const Resources limit =
      engine::round_up(engine::part_of(basis.minimum, part), plan.minimum_allocation);
  return engine::Measure(plan.calculator, basis.partition_size).smaller(limit, *queue_limit);
}

}  // namespace heddle
