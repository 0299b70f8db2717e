#include "policies/shares/capacity.h"

#include "policies/model/partition_settings.h"

namespace heddle {
namespace {

// An amount in trillionths. Shares are carried down the tree like this, rounded up, so that a third
// of three quarters of 12 is still 3 when the fraction is finally dropped.
using Exact = __int128_t;
constexpr Exact kExactOne = 1'000'000'000'000;

Exact part_of(Exact amount, Exact numerator, Exact denominator) {
  if (denominator == 0) return 0;
  return amount / denominator * numerator +
         (amount % denominator * numerator + denominator - 1) / denominator;
}
Exact part_of(Exact amount, Fraction share) {
  return part_of(amount, share.billionths, Fraction::kOne);
}
Exact without_fraction(Exact amount) { return amount - amount % kExactOne; }

// Divides one resource type of one partition among the queues.
class Division {
 public:
  Division(const QueuePlan& plan, const QueueTree& tree, std::string_view label)
      : plan_(plan), tree_(tree), minimums_(tree.size()), maximums_(tree.size()) {
    settings_.reserve(tree.size());
    for (const QueueSpec& queue : tree) {
      settings_.push_back(find_partition_settings(plan.dialect, queue, label));
    }
  }

  // Memory must be divided first: a queue that has none is guaranteed nothing else.
  void divide(size_t type, int64_t size) {
    type_ = type;
    size_ = size * kExactOne;
    for (size_t queue = 0; queue < tree_.size(); ++queue) set_maximum(queue);
    if (plan_.dialect == Dialect::fair) {
      for (size_t queue = 0; queue < tree_.size(); ++queue) minimums_[queue] = absolute(queue);
      return;
    }
    minimums_[0] = size_;
    for (size_t queue = 0; queue < tree_.size(); ++queue) divide_among_children(queue);
    if (type != kMemory) return;
    lacks_memory_.clear();
    for (const Exact memory : minimums_) lacks_memory_.push_back(memory < kExactOne);
  }

  Exact exact_minimum(size_t queue) const { return minimums_[queue]; }
  int64_t maximum(size_t queue) const { return static_cast<int64_t>(maximums_[queue] / kExactOne); }
  int64_t minimum(size_t queue) const {
    return static_cast<int64_t>(std::min(minimums_[queue], maximums_[queue]) / kExactOne);
  }

 private:
  Portion portion(size_t queue) const {
    return settings_[queue] != nullptr ? settings_[queue]->minimum[type_] : Portion{};
  }
  Exact absolute(size_t queue) const { return portion(queue).amount * kExactOne; }

  void set_maximum(size_t queue) {
    const Exact above = tree_[queue].parent ? maximums_[*tree_[queue].parent] : size_;
    Exact own = settings_[queue] != nullptr ? above : 0;
    if (settings_[queue] != nullptr && settings_[queue]->maximum) {
      const Portion& limit = (*settings_[queue]->maximum)[type_];
      own = limit.unit == Portion::Unit::absolute
                ? limit.amount * kExactOne
                : part_of(limit.unit == Portion::Unit::of_cluster ? size_ : above,
                          std::min(limit.share, Fraction::whole(1)));
    }
    // With legacy mode off, a maximum that comes to nothing stands for the parent's.
    if (!plan_.legacy_capacities && settings_[queue] != nullptr && own < kExactOne) own = above;
    if (plan_.dialect == Dialect::fair) own = std::max(own, absolute(queue));
    maximums_[queue] = std::min(plan_.legacy_capacities ? own : without_fraction(own), above);
  }

  // Absolute amounts are served first, percentages apply to the rest, and weights share what
  // those leave.
  void divide_among_children(size_t parent) {
    const QueueSpec& spec = tree_[parent];
    const bool first_come = spec.templates && spec.templates->first_come;
    Exact amounts = 0;
    Exact weights = 0;
    for (const size_t child : spec.children) {
      const Portion wanted = portion(child);
      if (wanted.unit == Portion::Unit::absolute) amounts += wanted.amount;
      if (wanted.unit == Portion::Unit::weight) weights += wanted.share.billionths;
    }
    Exact left = minimums_[parent];
    for (const auto unit :
         {Portion::Unit::absolute, Portion::Unit::of_parent, Portion::Unit::weight}) {
      const Exact pool = left;
      for (const size_t child : spec.children) {
        const Portion wanted = portion(child);
        if (wanted.unit != unit) continue;
        Exact share = absolute(child);
        if (unit == Portion::Unit::of_parent) share = part_of(pool, wanted.share);
        if (unit == Portion::Unit::weight) share = part_of(pool, wanted.share.billionths, weights);
        if (unit == Portion::Unit::absolute && !first_come && amounts * kExactOne > pool) {
          share = part_of(pool, wanted.amount, amounts);
        }
        share = rounded(child, share, unit);
        // Shares are rounded up, so the last of several that fill the parent can be over by a hair.
        if (first_come && share > left + static_cast<Exact>(tree_.size())) share = 0;
        if (!plan_.legacy_capacities) share = std::min(share, left);
        minimums_[child] = share;
        left = std::max<Exact>(left - share, 0);
      }
    }
  }

  Exact rounded(size_t queue, Exact share, Portion::Unit unit) const {
    if (plan_.legacy_capacities) {
      return unit == Portion::Unit::absolute ? without_fraction(share) : share;
    }
    if (type_ != kMemory && lacks_memory_[queue]) return 0;
    if (unit == Portion::Unit::weight) share += kExactOne / 2;
    return std::min(without_fraction(share), maximums_[queue]);
  }

  const QueuePlan& plan_;
  const QueueTree& tree_;
  std::vector<const PartitionSettings*> settings_;
  std::vector<bool> lacks_memory_;
  size_t type_ = kMemory;
  Exact size_ = 0;
  std::vector<Exact> minimums_;
  std::vector<Exact> maximums_;
};

}  // namespace

std::vector<QueueCapacity> compute_capacities(const QueuePlan& plan, const QueueTree& tree,
                                              std::string_view label, const Resources& size) {
  std::vector<QueueCapacity> capacities(tree.size());
  if (capacities.empty()) return capacities;
  Division division(plan, tree, label);
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    if (type != kMemory && size[type] == 0) continue;
    division.divide(type, size[type]);
    for (size_t queue = 0; queue < tree.size(); ++queue) {
      capacities[queue].minimum[type] = division.minimum(queue);
      capacities[queue].maximum[type] = division.maximum(queue);
    }
  }
  return capacities;
}

std::vector<Fraction> compute_guaranteed_shares(const QueuePlan& plan, const QueueTree& tree,
                                                std::string_view label, const Resources& size) {
  std::vector<Fraction> shares(tree.size());
  if (shares.empty()) return shares;
  Division division(plan, tree, label);
  const size_t types = plan.calculator == Calculator::dominant ? kMaxResourceTypes : kMemory + 1;
  for (size_t type = 0; type < types; ++type) {
    if (type != kMemory && size[type] == 0) continue;
    division.divide(type, size[type]);
    for (size_t queue = 0; queue < tree.size(); ++queue) {
      const Exact billionths =
          part_of(division.exact_minimum(queue), 1, size[type] * (kExactOne / Fraction::kOne));
      shares[queue] = std::max(shares[queue],
                               {static_cast<int64_t>(std::min<Exact>(billionths, Fraction::kOne))});
    }
  }
  return shares;
}

}  // namespace heddle
