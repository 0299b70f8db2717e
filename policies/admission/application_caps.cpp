#include "policies/admission/application_caps.h"

#include <fmt/core.h>

#include "policies/config/keys/capacity_keys.h"
#include "policies/config/keys/queue_keys.h"
#include "policies/model/input_error.h"
#include "policies/shares/capacity.h"

namespace heddle {
namespace {

constexpr int64_t kNoApplicationCap = INT32_MAX;

// Each queue's largest guaranteed share of any partition.
std::vector<Fraction> largest_shares(const QueuePlan& plan, const QueueTree& tree,
                                     const PartitionSizes& sizes) {
  std::vector<Fraction> largest(tree.size());
  const auto consider = [&](std::string_view label, const Resources& size) {
    const std::vector<Fraction> shares = compute_guaranteed_shares(plan, tree, label, size);
    std::ranges::transform(largest, shares, largest.begin(), std::ranges::max);
  };
  for (const auto& [label, settings] : tree[0].partitions) {
    const auto size = sizes.find(label);
    if (size != sizes.end() && size->second[kMemory] > 0) {
      consider(label, size->second);
      continue;
    }
    // With no nodes yet, percentages and weights keep their proportions, as on a vast partition.
    consider(label, {{kMaxAmount}});
    // So that a cluster that is starting refuses no more than it will once it runs, absolute
    // capacities count as if they just filled it.
    if (!label.empty()) continue;
    Resources filled;
    for (const size_t child : tree[0].children) {
      const auto own = tree[child].partitions.find(label);
      if (own != tree[child].partitions.end())
        filled[kMemory] += own->second.minimum[kMemory].amount;
    }
    if (filled[kMemory] > 0) consider(label, filled);
  }
  return largest;
}

bool is_wholly_absolute(const QueueSpec& queue) {
  return std::ranges::all_of(queue.partitions.at("").minimum, [](const Portion& portion) {
    return portion.unit == Portion::Unit::absolute;
  });
}

bool has_absolute_guarantee(const QueueSpec& queue) {
  return std::ranges::any_of(queue.partitions, [](const auto& partition) {
    return partition.second.minimum[kMemory].amount > 0;
  });
}

}  // namespace

int64_t cluster_application_cap(const QueuePlan& plan) {
  return plan.admission.max_applications.value_or(kNoApplicationCap);
}

std::vector<ApplicationCaps> compute_application_caps(const QueuePlan& plan, const QueueTree& tree,
                                                      const PartitionSizes& sizes) {
  std::vector<ApplicationCaps> caps(tree.size(), {kNoApplicationCap, kNoApplicationCap});
  if (!plan.admission.max_applications) return caps;
  const auto& per_queue = plan.admission.max_applications_per_queue;
  const int64_t base = std::min(*plan.admission.max_applications, per_queue.value_or(INT64_MAX));
  const std::vector<Fraction> shares = largest_shares(plan, tree, sizes);
  for (size_t position = 0; position < tree.size(); ++position) {
    const QueueSpec& queue = tree[position];
    // As in YARN: such a leaf may have no guarantee yet, and must still take applications.
    const auto& templates = tree[queue.parent.value_or(position)].templates;
    if (queue.dynamic && templates && templates->first_come) continue;
    int64_t cap = per_queue && !is_wholly_absolute(queue) ? base : shares[position].of(base);
    const bool guaranteed = has_absolute_guarantee(queue) || shares[position] > Fraction{};
    if (guaranteed && base > 0) cap = std::max<int64_t>(cap, 1);
    cap = queue.admission.max_applications.value_or(cap);
    caps[position] = {cap, cap};
    if (!queue.user_limit || !queue.user_limit->factor) continue;
    const Fraction per_user{
        queue.user_limit->minimum_share.of(queue.user_limit->factor->billionths)};
    // A queue that takes applications takes one from any user.
    caps[position].user = std::min(cap, std::max<int64_t>(per_user.of(cap), 1));
  }
  return caps;
}

void require_room_in_cluster(const QueuePlan& plan, int64_t applications) {
  if (applications < cluster_application_cap(plan)) return;
  throw InputError(fmt::format(
      "the cluster has {} applications, which is its limit ({}); submit again when one has ended",
      applications, keys::kMaxApplications));
}

void require_room_in_queue(const ApplicationCaps& caps, const ApplicationCounts& counts) {
  if (counts.in_queue >= caps.queue) {
    throw InputError(fmt::format(
        "queue {} has {} applications, and its limit is {} ({}); submit again when one has ended",
        counts.queue, counts.in_queue, caps.queue, keys::kQueueMaxApplications));
  }
  if (counts.of_user >= caps.user) {
    throw InputError(fmt::format(
        "user {} has {} applications in queue {}, and the limit for a user is {} ({}, {}, {}); "
        "submit again when one has ended",
        counts.user, counts.of_user, counts.queue, caps.user, keys::kQueueMaxApplications,
        keys::kQueueMinimumUserLimit, keys::kQueueUserLimitFactor));
  }
}

}  // namespace heddle
