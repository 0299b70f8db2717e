#include "policies/admission/removed_queues.h"

#include <utility>

#include "policies/model/dynamic_queues.h"
#include "policies/model/partition_settings.h"
#include "policies/shares/capacity.h"

namespace heddle {
namespace {

bool has_templates_for(const QueuePlan& plan, std::string_view path) {
  return !plan.tree.find(path) &&
         !queues_from_templates(plan.tree[deepest_ancestor(plan.tree, path)], path).empty();
}

// Copies queues of the former tree into the new one.
class DrainingQueues {
 public:
  DrainingQueues(const FormerQueues& former, const QueuePlan& plan, QueueTree& tree)
      : former_(former), plan_(plan), tree_(tree) {}

  void keep_leaf(const std::string& path, size_t position) {
    const std::optional<size_t> found = tree_.find(path);
    if (found && tree_[*found].leaf) return;
    if (has_templates_for(plan_, path) && was_made_from_templates(position)) return;
    const size_t parent = found ? *found : keep_parent(*former_.tree[position].parent);
    const bool became_parent = tree_.find(path).has_value();
    QueueSpec leaf = draining(position, became_parent ? stand_in_for(path) : path, parent);
    if (became_parent) detach_maximums(leaf, position);
    tree_.add(std::move(leaf));
  }

 private:
  // Whether the queue, and each of its ancestors that the plan lacks, was a dynamic one.
  bool was_made_from_templates(size_t position) const {
    const QueueSpec& queue = former_.tree[position];
    if (plan_.tree.find(queue.path)) return true;
    return queue.dynamic && queue.state != QueueState::draining &&
           was_made_from_templates(*queue.parent);
  }

  size_t keep_parent(size_t position) {
    const QueueSpec& before = former_.tree[position];
    std::string path = before.path;
    if (path.ends_with(kStandInEnding)) path.resize(path.size() - kStandInEnding.size());
    std::optional<size_t> found = tree_.find(path);
    if (found && tree_[*found].leaf && before.parent) {
      path = stand_in_for(path);
      found = tree_.find(path);
    }
    return found ? *found : tree_.add(draining(position, path, keep_parent(*before.parent)));
  }

  QueueSpec draining(size_t position, std::string path, size_t parent) {
    QueueSpec queue = former_.tree[position];
    queue.path = std::move(path);
    queue.parent = parent;
    queue.children.clear();
    if (std::exchange(queue.state, QueueState::draining) == QueueState::draining) return queue;
    if (queue.leaf && queue.user_limit) keep_inherited_weights(*queue.user_limit, position);
    queue.dynamic = false;
    queue.templates.reset();
    queue.priority = 0;
    if (plan_.dialect == Dialect::capacity) queue.preemption = {};
    for (auto& [label, settings] : queue.partitions)
      settings.minimum = guarantee_of(position, label);
    return queue;
  }

  void keep_inherited_weights(UserLimitSettings& limit, size_t position) const {
    for (auto above = former_.tree[position].parent; above; above = former_.tree[*above].parent) {
      if (const auto& inherited = former_.tree[*above].user_limit)
        limit.weights.insert(inherited->weights.begin(), inherited->weights.end());
    }
  }

  // As shares of the cluster, which no parent hands out: only former_guarantee() reads them.
  PortionVector guarantee_of(size_t position, const std::string& label) {
    const auto known = former_.sizes.find(label);
    Resources size = known != former_.sizes.end() ? known->second : Resources{};
    std::ranges::replace(size.amounts, 0, Fraction::kOne);
    const auto [entry, is_new] = capacities_.try_emplace(label);
    if (is_new) entry->second = compute_capacities(former_.plan, former_.tree, label, size);
    PortionVector portions;
    for (size_t type = 0; type < kMaxResourceTypes; ++type) {
      const __int128_t scaled = __int128_t{entry->second[position].minimum[type]} * Fraction::kOne;
      portions[type] = {.unit = Portion::Unit::of_cluster,
                        .share = {static_cast<int64_t>((scaled + size[type] - 1) / size[type])}};
    }
    return portions;
  }

  // For a queue that gets another parent, of whose maximum its own must be no part.
  void detach_maximums(QueueSpec& queue, size_t position) const {
    for (auto& [label, settings] : queue.partitions) {
      PortionVector maximum;
      for (size_t type = 0; type < kMaxResourceTypes; ++type) {
        maximum[type] = maximum_of(position, label, type);
      }
      settings.maximum = maximum;
    }
  }

  Portion maximum_of(size_t position, const std::string& label, size_t type) const {
    const QueueSpec& queue = former_.tree[position];
    const PartitionSettings* settings = find_partition_settings(former_.plan.dialect, queue, label);
    const Portion all{.unit = Portion::Unit::of_parent, .share = Fraction::whole(1)};
    const Portion own = settings != nullptr && settings->maximum ? (*settings->maximum)[type] : all;
    if (own.unit != Portion::Unit::of_parent) return own;
    if (!queue.parent) return {.unit = Portion::Unit::of_cluster, .share = own.share};
    const Portion above = maximum_of(*queue.parent, label, type);
    return {above.unit, own.share.of(above.amount), {own.share.of(above.share.billionths)}};
  }

  const FormerQueues& former_;
  const QueuePlan& plan_;
  QueueTree& tree_;
  std::map<std::string, std::vector<QueueCapacity>> capacities_;  // The former ones, by label.
};

}  // namespace

void keep_removed_queues(const FormerQueues& former, const std::map<std::string, size_t>& occupied,
                         const QueuePlan& plan, QueueTree& tree) {
  DrainingQueues draining(former, plan, tree);
  for (const auto& [path, position] : occupied) draining.keep_leaf(path, position);
}

bool is_created_anew(const QueuePlan& plan, const QueueTree& tree, std::string_view path) {
  const std::optional<size_t> found = tree.find(path);
  return tree[found ? *found : deepest_ancestor(tree, path)].state == QueueState::draining &&
         has_templates_for(plan, path);
}

Resources former_guarantee(Dialect dialect, const QueueSpec& queue, std::string_view label,
                           const Resources& size) {
  Resources guarantee;
  const PartitionSettings* settings = find_partition_settings(dialect, queue, label);
  for (size_t type = 0; settings != nullptr && type < kMaxResourceTypes; ++type) {
    guarantee[type] = settings->minimum[type].share.of(size[type]);
  }
  return guarantee;
}

}  // namespace heddle
