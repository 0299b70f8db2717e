#include "policies/shares/fair_shares.h"

#include <algorithm>
#include <tuple>

#include "policies/shares/capacity.h"

namespace heddle {
namespace {

struct ShareClaim {
  __int128_t count = 0;  // Of the siblings that make it.
  int64_t weight = 0;
  int64_t minimum = 0;
  int64_t maximum = 0;
};

// A claim's share is weight × R, kept between its bounds. As R grows from 0, each claim leaves its
// minimum at one bend and reaches its maximum at another; between bends the sum is linear in R.
struct ShareBend {
  long double ratio = 0;
  __int128_t weight_change = 0;
  __int128_t fixed_change = 0;
};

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
  for (const auto& [count, weight, minimum, maximum] : claims) {
    fixed += count * minimum;
    if (weight == 0) continue;
    bends.push_back({static_cast<long double>(minimum) / weight, count * weight, -count * minimum});
    bends.push_back({static_cast<long double>(maximum) / weight, -count * weight, count * maximum});
  }
  auto share = shares.begin();
  if (fixed >= total) {
    for (const ShareClaim& claim : claims) {
      (*share++)[type] =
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
  for (const auto& [count, weight, minimum, maximum] : claims) {
    const __int128_t unbounded = weights == 0 ? maximum : (total - fixed) * weight / weights;
    (*share++)[type] =
        weight == 0 ? minimum
                    : static_cast<int64_t>(std::clamp<__int128_t>(unbounded, minimum, maximum));
  }
}

}  // namespace

bool ShareTerms::operator<(const ShareTerms& other) const {
  const auto fields = [](const ShareTerms& terms) {
    return std::tie(terms.weight, terms.effective.minimum.amounts, terms.effective.maximum.amounts,
                    terms.own.minimum.amounts, terms.own.maximum.amounts);
  };
  return fields(*this) < fields(other);
}

ShareTerms share_terms(const QueueSpec& queue, const QueueCapacity& capacity,
                       const Resources& partition_size) {
  return {queue.weight.billionths, capacity, own_bounds(queue, partition_size)};
}

std::vector<Resources> divide_fair_share(const QueueSpec& parent, const Resources& share,
                                         const Resources& maximum,
                                         std::span<const EqualSiblings> groups) {
  std::vector<Resources> shares(groups.size());
  std::vector<ShareClaim> claims;
  const size_t types = parent.ordering == Ordering::drf ? kMaxResourceTypes : kMemory + 1;
  for (size_t type = 0; type < types; ++type) {
    if (share[type] == 0) continue;
    claims.clear();
    for (const auto& [terms, count] : groups) {
      // As in YARN, the root's share is the whole cluster even if its maximum is less.
      const QueueCapacity& bounds = share[type] > maximum[type] ? terms.own : terms.effective;
      claims.push_back({count, terms.weight, std::min(bounds.minimum[type], bounds.maximum[type]),
                        bounds.maximum[type]});
    }
    divide_by_weight(claims, share[type], type, shares);
  }
  return shares;
}

std::vector<Resources> compute_fair_shares(const QueueTree& tree,
                                           std::span<const QueueCapacity> capacities,
                                           const std::vector<bool>& active, const Resources& size) {
  std::vector<Resources> shares(tree.size());
  if (shares.empty()) return shares;
  shares[0] = size;
  for (size_t parent = 0; parent < tree.size(); ++parent) {
    std::vector<EqualSiblings> children;
    for (const size_t child : tree[parent].children) {
      if (active[child]) children.push_back({share_terms(tree[child], capacities[child], size)});
    }
    if (children.empty()) continue;
    const std::vector<Resources> divided =
        divide_fair_share(tree[parent], shares[parent], capacities[parent].maximum, children);
    auto share = divided.begin();
    for (const size_t child : tree[parent].children) {
      if (active[child]) shares[child] = *share++;
    }
  }
  return shares;
}

}  // namespace heddle
