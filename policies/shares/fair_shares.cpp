#include <algorithm>

#include "policies/shares/capacity.h"

namespace heddle {
namespace {

struct ShareClaim {
  size_t queue = 0;
  int64_t weight = 0;
  int64_t minimum = 0;
  int64_t maximum = 0;
};

// A claim's share is weight × R, kept between its bounds. As R grows from 0, each claim leaves its
// minimum at one bend and reaches its maximum at another; between bends the sum is linear in R.
struct ShareBend {
  long double ratio = 0;
  int64_t weight_change = 0;
  int64_t fixed_change = 0;
};

// The queue's own bounds, before an ancestor's maximum has cut them down.
QueueCapacity own_bounds(const QueueSpec& queue, const Resources& size) {
  const PartitionSettings& settings = queue.partitions.at("");
  QueueCapacity bounds{.maximum = size};
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    bounds.minimum[type] = std::min(settings.minimum[type].amount, size[type]);
    if (!settings.maximum) continue;
    const Portion& limit = (*settings.maximum)[type];
    const int64_t most =
        limit.unit == Portion::Unit::absolute ? limit.amount : limit.share.of(size[type]);
    bounds.maximum[type] = std::clamp(most, bounds.minimum[type], size[type]);
  }
  return bounds;
}

void divide_by_weight(const std::vector<ShareClaim>& claims, int64_t total, size_t type,
                      std::vector<Resources>& shares) {
  __int128_t fixed = 0;
  std::vector<ShareBend> bends;
  for (const auto& [queue, weight, minimum, maximum] : claims) {
    fixed += minimum;
    if (weight == 0) continue;
    bends.push_back({static_cast<long double>(minimum) / weight, weight, -minimum});
    bends.push_back({static_cast<long double>(maximum) / weight, -weight, maximum});
  }
  if (fixed >= total) {
    for (const ShareClaim& claim : claims) {
      shares[claim.queue][type] =
          fixed == 0 ? 0 : static_cast<int64_t>(__int128_t{claim.minimum} * total / fixed);
    }
    return;
  }
  std::ranges::stable_sort(bends, {}, &ShareBend::ratio);
  __int128_t weights = 0;
  for (const ShareBend& bend : bends) {
    if (weights > 0 && bend.ratio * weights >= total - fixed) break;
    weights += bend.weight_change;
    fixed += bend.fixed_change;
  }
  for (const auto& [queue, weight, minimum, maximum] : claims) {
    const __int128_t unbounded = weights == 0 ? maximum : (total - fixed) * weight / weights;
    shares[queue][type] =
        weight == 0 ? minimum
                    : static_cast<int64_t>(std::clamp<__int128_t>(unbounded, minimum, maximum));
  }
}

}  // namespace

std::vector<Resources> compute_fair_shares(const QueueTree& tree,
                                           std::span<const QueueCapacity> capacities,
                                           const std::vector<bool>& active, const Resources& size) {
  std::vector<Resources> shares(tree.size());
  if (shares.empty()) return shares;
  shares[0] = size;
  std::vector<ShareClaim> claims;
  for (size_t parent = 0; parent < tree.size(); ++parent) {
    if (tree[parent].children.empty()) continue;
    const size_t types = tree[parent].ordering == Ordering::drf ? kMaxResourceTypes : kMemory + 1;
    for (size_t type = 0; type < types; ++type) {
      if (shares[parent][type] == 0) continue;
      claims.clear();
      for (const size_t child : tree[parent].children) {
        if (!active[child]) continue;
        // As in YARN, the root's share is the whole cluster even if its maximum is less.
        const QueueCapacity bounds = shares[parent][type] > capacities[parent].maximum[type]
                                         ? own_bounds(tree[child], size)
                                         : capacities[child];
        claims.push_back({child, tree[child].weight.billionths,
                          std::min(bounds.minimum[type], bounds.maximum[type]),
                          bounds.maximum[type]});
      }
      divide_by_weight(claims, shares[parent][type], type, shares);
    }
  }
  return shares;
}

}  // namespace heddle
