#include "policies/config/capacity/capacity_checks.h"

#include <fmt/core.h>

#include "policies/config/keys/access_keys.h"
#include "policies/config/keys/queue_keys.h"

namespace heddle {
namespace {

using Unit = Portion::Unit;

// A share of 0% goes with any mode, and so has none.
std::optional<Unit> capacity_mode(const PartitionSettings& configured) {
  const Portion& memory = configured.minimum[kMemory];
  if (memory.unit == Unit::of_parent && memory.share == Fraction{}) return std::nullopt;
  return memory.unit;
}

std::string_view mode_name(Unit unit) {
  return unit == Unit::absolute ? "absolute" : unit == Unit::weight ? "a weight" : "a percentage";
}

std::string key_of(const QueueSpec& queue, std::string_view label, const auto& key) {
  return keys::of_queue(queue.path, keys::of_label(label, key)).name;
}

class TreeChecker {
 public:
  TreeChecker(Settings& settings, const QueuePlan& plan)
      : settings_(settings), plan_(plan), tree_(plan.tree) {}

  void check() {
    for (const QueueSpec& queue : tree_) {
      for (const auto& [label, configured] : queue.partitions)
        check_maximum(queue, label, configured);
      if (!queue.children.empty()) check_children(queue);
      if (queue.leaf) check_labels_have_capacity(queue);
    }
    check_access_lists();
    check_administrator_lists();
  }

 private:
  // The configured maximum that binds the queue, if one is absolute.
  const PortionVector* absolute_maximum(const QueueSpec& queue, const std::string& label) const {
    const auto configured = queue.partitions.find(label);
    if (configured != queue.partitions.end() && configured->second.maximum)
      return &*configured->second.maximum;
    return queue.parent ? absolute_maximum(tree_[*queue.parent], label) : nullptr;
  }

  // Legacy mode refuses an excess of memory. YARN's calculators overlook some other types', so
  // files that have one are in use, and must load.
  void report_excess(const std::string& key, size_t type, const std::string& text) {
    if (plan_.legacy_capacities && type == kMemory) return settings_.error(key, text);
    if (type != kVcores || plan_.calculator == Calculator::dominant) settings_.warn(key, text);
  }

  void check_maximum(const QueueSpec& queue, const std::string& label,
                     const PartitionSettings& configured) {
    if (!queue.parent) return;
    const PortionVector* own = absolute_maximum(queue, label);
    const PortionVector* above = absolute_maximum(tree_[*queue.parent], label);
    for (size_t type = 0; own != nullptr && type < plan_.types.size(); ++type) {
      const Portion& most = (*own)[type];
      if (most.unit != Unit::absolute) continue;
      const std::string& name = plan_.types.name(type);
      if (configured.minimum[type].amount > most.amount) {
        report_excess(key_of(queue, label, keys::kQueueCapacity), type,
                      fmt::format(", above the queue's maximum, {}={}", name, most.amount));
      }
      if (above != nullptr && (*above)[type].unit == Unit::absolute &&
          most.amount > (*above)[type].amount) {
        report_excess(
            key_of(queue, label, keys::kQueueMaximumCapacity), type,
            fmt::format(", above its parent's maximum, {}={}", name, (*above)[type].amount));
      }
    }
    const Portion& least = configured.minimum[kMemory];
    if (*queue.parent == 0 && configured.maximum && least.unit == Unit::of_parent &&
        (*configured.maximum)[kMemory].unit == Unit::of_parent &&
        (*configured.maximum)[kMemory].share < least.share) {
      settings_.warn(key_of(queue, label, keys::kQueueMaximumCapacity),
                     ", below the queue's capacity, which is cut down to it");
    }
  }

  void check_labels_have_capacity(const QueueSpec& leaf) {
    const std::string key = key_of(leaf, "", keys::kQueueLabels);
    if (!leaf.accessible_labels || !settings_.has(key)) return;
    for (const std::string& label : *leaf.accessible_labels) {
      if (leaf.partitions.contains(label)) continue;
      settings_.warn(key,
                     fmt::format(", but the queue can hold nothing on {0}'s nodes until {1} is set",
                                 label, key_of(leaf, label, keys::kQueueCapacity)));
    }
  }

  void check_children(const QueueSpec& parent) {
    if (!plan_.legacy_capacities) return;
    std::optional<Unit> mode;
    std::string first_key;
    for (const size_t child : parent.children) {
      for (const auto& [label, configured] : tree_[child].partitions) {
        const auto own = capacity_mode(configured);
        if (!own || own == mode || !parent.partitions.contains(label)) continue;
        const std::string key = key_of(tree_[child], label, keys::kQueueCapacity);
        if (mode) {
          return settings_.error(
              key, fmt::format(", {}, but {} is {}; in legacy mode siblings share one mode",
                               mode_name(*own), first_key, mode_name(*mode)));
        }
        mode = own;
        first_key = key;
      }
    }
    const Unit parent_mode = parent.partitions.at("").minimum[kMemory].unit;
    if (parent.parent && (mode == Unit::absolute) != (parent_mode == Unit::absolute)) {
      return settings_.error(
          mode ? first_key : key_of(parent, "", keys::kQueueCapacity),
          fmt::format(", but in legacy mode {} and its children are all absolute, "
                      "or none is",
                      parent.path));
    }
    for (const auto& [label, configured] : parent.partitions) {
      if (mode == Unit::absolute) {
        check_amounts(parent, label, configured);
      } else if (mode != Unit::weight) {
        check_percentages(parent, label, configured);
      }
    }
  }

  PortionVector sum_of_children(const QueueSpec& parent, const std::string& label) const {
    PortionVector sum;
    for (const size_t child : parent.children) {
      const auto configured = tree_[child].partitions.find(label);
      if (configured == tree_[child].partitions.end()) continue;
      for (size_t type = 0; type < kMaxResourceTypes; ++type) {
        sum[type].amount += configured->second.minimum[type].amount;
        sum[type].share.billionths += configured->second.minimum[type].share.billionths;
      }
    }
    return sum;
  }

  void check_amounts(const QueueSpec& parent, const std::string& label,
                     const PartitionSettings& configured) {
    if (configured.minimum[kMemory].amount == 0) return;
    const PortionVector sum = sum_of_children(parent, label);
    for (size_t type = 0; type < plan_.types.size(); ++type) {
      if (sum[type].amount <= configured.minimum[type].amount) continue;
      report_excess(key_of(parent, label, keys::kQueueCapacity), type,
                    fmt::format(", less than its children's capacities together, {}={}",
                                plan_.types.name(type), sum[type].amount));
    }
  }

  void check_percentages(const QueueSpec& parent, const std::string& label,
                         const PartitionSettings& configured) {
    constexpr int64_t kTolerance = Fraction::kOne / 2000;
    const Fraction sum = sum_of_children(parent, label)[kMemory].share;
    const Portion& own = configured.minimum[kMemory];
    const bool lenient = settings_.get(keys::of_queue(parent.path, keys::kQueueAllowsZeroSum)) ||
                         own.unit != Unit::of_parent;
    const std::string key = key_of(parent, "", keys::kQueueChildren);
    const std::string whose =
        label.empty() ? "capacities" : fmt::format("capacities for label {}", label);
    if (std::abs(sum.billionths - Fraction::kOne) <= kTolerance) {
      if (lenient || own.share > Fraction{}) return;
      settings_.error(key,
                      fmt::format(", whose {} sum to 100, but {} itself has none; set {}", whose,
                                  parent.path, key_of(parent, label, keys::kQueueCapacity)));
    } else if (sum.billionths > kTolerance || (!lenient && own.share.billionths > kTolerance)) {
      settings_.error(
          key, fmt::format(", whose {} sum to {:g}; the children of {} must sum to "
                           "100, so change {} or a sibling's",
                           whose, sum.to_double() * 100, parent.path,
                           key_of(tree_[parent.children.back()], label, keys::kQueueCapacity)));
    }
  }

  void check_administrator_lists() {
    if (plan_.access.enabled && !tree_[0].admission.administrators.everyone) return;
    for (const QueueSpec& queue : tree_) {
      const std::string key = key_of(queue, "", keys::kQueueAdministerAcl);
      if (queue.admission.administrators.everyone || !settings_.has(key)) continue;
      return settings_.warn(
          key,
          fmt::format(
              ", but anyone may kill its applications until {} is true and the root's {} is not *",
              keys::kAclsEnabled, keys::kQueueAdministerAcl));
    }
  }

  // One warning stands for all the lists, which have one cause and one remedy.
  void check_access_lists() {
    const QueueAdmissionSettings& root = tree_[0].admission;
    for (const QueueSpec& queue : tree_) {
      const std::string key = key_of(queue, "", keys::kQueueSubmitAcl);
      if (queue.admission.submitters.everyone || !settings_.has(key)) continue;
      if (!plan_.access.enabled) {
        return settings_.warn(key,
                              fmt::format(", but no queue's ACL has any effect until {} is true",
                                          keys::kAclsEnabled));
      }
      if (!root.submitters.everyone && !root.administrators.everyone) return;
      return settings_.warn(
          key,
          fmt::format(
              ", which keeps no one out while the root's {} or {} is *; set both to a single space",
              keys::kQueueSubmitAcl, keys::kQueueAdministerAcl));
    }
  }

  Settings& settings_;
  const QueuePlan& plan_;
  const QueueTree& tree_;
};

}  // namespace

void check_capacity_tree(Settings& settings, const QueuePlan& plan) {
  TreeChecker(settings, plan).check();
}

}  // namespace heddle
