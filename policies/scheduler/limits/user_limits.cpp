#include "policies/scheduler/limits/user_limits.h"

#include "policies/scheduler/ledger/late_nodes.h"
#include "policies/scheduler/limits/master_limits.h"
#include "policies/scheduler/limits/queue_limits.h"
#include "policies/scheduler/ordering/ordering.h"

namespace heddle::engine {
namespace {

// Shares are summed in fixed point, where adding and taking away leaves no residue.
constexpr double kWholeShare = 0x1p48;

int64_t fixed_share(const TenantAccount& user, const Resources& holding) {
  return static_cast<int64_t>(user.lane->partition->measure.share(holding) * kWholeShare);
}

Resources divided_up(Resources amounts, Fraction divisor) {
  if (divisor == Fraction::whole(1) || divisor <= Fraction{}) return amounts;
  const bool is_whole = divisor.billionths % Fraction::kOne == 0;
  const int64_t whole = divisor.billionths / Fraction::kOne;
  for (int64_t& amount : amounts.amounts) {
    if (amount == 0) continue;
    if (is_whole) {
      amount = (amount + whole - 1) / whole;
      continue;
    }
    const __int128_t quotient =
        (static_cast<__int128_t>(amount) * Fraction::kOne + divisor.billionths - 1) /
        divisor.billionths;
    amount = static_cast<int64_t>(std::min<__int128_t>(quotient, kUnlimited));
  }
  return amounts;
}

// The terms of the formula that are the same for all users of a leaf.
class LeafTerms {
 public:
  LeafTerms(const Cluster& cluster, const QueueAccount& leaf, int64_t users_share)
      : step_(cluster.plan->minimum_allocation),
        measure_(leaf.lane->partition->measure),
        fixed_(leaf.user_terms),
        capacity_(fixed_.guarantee),
        least_(fixed_.least) {
    const Resources consumed = round_up(
        part_of(leaf.lane->partition->size, static_cast<double>(users_share) / kWholeShare), step_);
    within_guarantee_ = measure_.exceeds(fixed_.guarantee, consumed);
    if (within_guarantee_) return;
    capacity_ = consumed + step_;
    least_ = scaled(capacity_, cluster.spec(*leaf.queue).user_limit->minimum_share);
  }

  const Resources& capacity() const { return capacity_; }
  bool within_guarantee() const { return within_guarantee_; }
  const Resources& least() const { return least_; }
  const Resources& most() const { return fixed_.most; }

  // For a user of weight 1, whose part of what users hold is `equal_part`.
  UserLimit limit_for(const Resources& equal_part) const {
    const Resources& part = measure_.exceeds(least_, equal_part) ? least_ : equal_part;
    if (measure_.exceeds(fixed_.most, part))
      return {round_up(part, step_), UserLimit::Cause::other_users};
    return {round_up(fixed_.most, step_),
            fixed_.most_by_factor ? UserLimit::Cause::factor : UserLimit::Cause::queue_maximum};
  }

 private:
  const Resources& step_;
  const Measure& measure_;
  const FixedUserTerms& fixed_;
  Resources capacity_;
  Resources least_;
  bool within_guarantee_;
};

FixedUserTerms fixed_terms_of(const Cluster& cluster, const QueueAccount& leaf) {
  const UserLimitTerms& terms = *cluster.spec(*leaf.queue).user_limit;
  const Resources& step = cluster.plan->minimum_allocation;
  const Resources minimum = guarantee_for_limits(cluster, leaf);
  const Resources guarantee = leaf.lane->partition->measure.larger(minimum, step);
  const bool by_factor = terms.factor && !minimum.is_zero();
  return {.guarantee = guarantee,
          .least = scaled(guarantee, terms.minimum_share),
          .most = by_factor ? scaled(guarantee, *terms.factor) : round_down(leaf.maximum, step),
          .most_by_factor = by_factor};
}

Resources weighted(const Cluster& cluster, const Resources& limit, const TenantAccount& user) {
  const Fraction weight = user.tenant->weight;
  if (weight == Fraction::whole(1)) return limit;
  return round_down(scaled(limit, weight), cluster.plan->minimum_allocation);
}

bool is_within_any_users_share(const TenantAccount& user, const Resources& holding) {
  return user.tenant->weight >= Fraction::whole(1) &&
         user.lane->partition->measure.share(holding) < user.leaf().share_of_any_user;
}

struct UserTerms {
  LeafTerms leaf;
  Resources equal_part;
  bool alone = false;  // Then its part is always more than it holds.
};

UserTerms terms_at(const Cluster& cluster, const TenantAccount& user, const Resources& holding) {
  const QueueAccount& leaf = user.leaf();
  Resources in_use = leaf.active_use + holding + cluster.plan->minimum_allocation;
  Fraction total_weight = leaf.active_weight;
  if (user.active) {
    in_use -= user.active_use;
  } else {
    total_weight.billionths += user.tenant->weight.billionths;
  }
  return {LeafTerms(cluster, leaf, leaf.users_share - user.share + fixed_share(user, holding)),
          divided_up(in_use, total_weight), leaf.active_users == (user.active ? 1 : 0)};
}

// Whether no holding from `low` to `high` can be over the limit. On either side of the guarantee,
// each term of the formula only grows with the holding, so it is enough that every term that could
// decide anywhere between allows `high` at its lowest.
bool stays_within_limit(const Cluster& cluster, const TenantAccount& user, const Resources& low,
                        const Resources& high) {
  if (is_within_any_users_share(user, high)) return true;
  const UserTerms from = terms_at(cluster, user, low);
  const UserTerms to = terms_at(cluster, user, high);
  if (from.leaf.within_guarantee() != to.leaf.within_guarantee()) return false;
  const Measure& measure = user.lane->partition->measure;
  const auto allows = [&](const Resources& term) {
    const Resources limit = round_up(term, cluster.plan->minimum_allocation);
    return !measure.exceeds(high, weighted(cluster, limit, user));
  };
  const auto is_capped = [&](const UserTerms& at) {
    return !measure.exceeds(at.leaf.most(), measure.larger(at.equal_part, at.leaf.least()));
  };
  if (is_capped(to) && !allows(to.leaf.most())) return false;
  if (is_capped(from)) return true;
  const bool least_may_decide = measure.exceeds(to.leaf.least(), from.equal_part);
  const bool part_may_decide = !measure.exceeds(from.leaf.least(), to.equal_part);
  return (!least_may_decide || allows(from.leaf.least())) &&
         (!part_may_decide || from.alone || allows(from.equal_part));
}

}  // namespace

UserLimit user_limit(const Cluster& cluster, const TenantAccount& user, const Resources& holding) {
  const UserTerms terms = terms_at(cluster, user, holding);
  UserLimit limit = terms.leaf.limit_for(terms.equal_part);
  limit.amount = weighted(cluster, limit.amount, user);
  return limit;
}

Resources user_ceiling(const Cluster& cluster, const TenantAccount& user) {
  const QueueAccount& leaf = user.leaf();
  if (!leaf.queue->limits_users) return kUnlimitedRoom;
  // A limit binds a share, whichever type reaches it.
  const Partition& partition = *user.lane->partition;
  const double share = partition.measure.share(
      weighted(cluster, round_up(leaf.user_terms.most, cluster.plan->minimum_allocation), user));
  if (share >= 1) return kUnlimitedRoom;
  Resources ceiling = part_of(partition.size, share);
  if (cluster.plan->calculator == Calculator::memory_only) ceiling = memory_alone(ceiling);
  return ceiling;
}

Resources user_share(const Cluster& cluster, const TenantAccount& user, Fraction total_weight) {
  const LeafTerms terms(cluster, user.leaf(), user.leaf().users_share);
  return weighted(cluster, terms.limit_for(divided_up(terms.capacity(), total_weight)).amount,
                  user);
}

void remeasure_users(Cluster& cluster, QueueAccount& leaf) {
  if (!leaf.queue->limits_users) return;
  const UserLimitTerms& terms = *cluster.spec(*leaf.queue).user_limit;
  leaf.user_terms = fixed_terms_of(cluster, leaf);
  const Fraction part = std::min(terms.minimum_share, terms.factor.value_or(Fraction::whole(1)));
  // The formula can round a scarce type, such as GPUs, down by much more than this allows for.
  leaf.share_of_any_user = leaf.minimum_share * part.to_double() -
                           leaf.lane->partition->measure.share(cluster.plan->minimum_allocation);
  for (const auto& [name, tenant] : leaf.queue->tenants) {
    if (TenantAccount* user = tenant.accounts.find(*leaf.lane)) recount_user(cluster, *user);
  }
}

bool is_over_limit(const Cluster& cluster, const TenantAccount& user, const Resources& holding) {
  if (!user.leaf().queue->limits_users || user.lane->kind != LaneKind::guaranteed) return false;
  const auto is_over = [&](const Resources& held) {
    return !is_within_any_users_share(user, held) &&
           user.lane->partition->measure.exceeds(held, user_limit(cluster, user, held).amount);
  };
  return may_hold_unreported(user) ? is_over(holding + unreported_of(user)) : is_over(holding);
}

// The formula picks whole vectors and rounds them, so a limit can fall as its user grows. Whole
// runs of grants are proved at once, and mostly the first try proves them all.
int64_t grants_within_user_limit(const Cluster& cluster, const TenantAccount& user,
                                 const Resources& size, int64_t most) {
  constexpr int kMostTries = 512;
  if (!user.leaf().queue->limits_users) return most;
  const auto after = [&](int64_t grants) { return user.committed() + size * grants; };
  const Resources unreported = unreported_of(user);
  int64_t proved = std::min<int64_t>(most, 1);
  int64_t run = most;
  for (int tries = 0; proved < most && tries < kMostTries; ++tries) {
    run = std::min(run, most - proved);
    if (run == 1 && is_over_limit(cluster, user, after(proved))) break;
    if (run == 1 || stays_within_limit(cluster, user, after(proved) + unreported,
                                       after(proved + run - 1) + unreported)) {
      proved += run;
      run *= 2;
    } else {
      run /= 2;
    }
  }
  return proved;
}

bool stop_if_over_limit(Cluster& cluster, TenantAccount& user) {
  if (!is_over_limit(cluster, user, user.committed())) return false;
  if (!user.limited()) user.leaf().limited_users.push_back(&user);
  user.allowed = 0;
  reorder(cluster, user);
  return true;
}

void recount_user(Cluster& cluster, TenantAccount& user) {
  QueueAccount& leaf = user.leaf();
  if (!leaf.queue->limits_users || user.lane->kind != LaneKind::guaranteed) return;
  const Resources held = user.committed();
  const int64_t share = fixed_share(user, held);
  leaf.users_share += share - std::exchange(user.share, share);

  const bool active = user.ready_asks > 0;
  if (user.active) leaf.active_use -= user.active_use;
  if (active) leaf.active_use += user.active_use = held;
  if (std::exchange(user.active, active) != active) {
    const int64_t sign = active ? 1 : -1;
    leaf.active_users += sign;
    leaf.active_weight.billionths += sign * user.tenant->weight.billionths;
    if (!active) review_masters_soon(cluster, leaf);
  }
  if (!active && user.limited()) {
    std::erase(leaf.limited_users, &user);
    user.allowed = kEveryShape;
  }
  if (!leaf.limited_users.empty()) cluster.user_reviews.add(leaf);
}

void review_users(Cluster& cluster, QueueAccount& leaf) {
  if (leaf.limited_users.empty()) return;
  const Measure& measure = leaf.lane->partition->measure;
  const Resources limit =
      LeafTerms(cluster, leaf, leaf.users_share)
          .limit_for(
              divided_up(leaf.active_use + cluster.plan->minimum_allocation, leaf.active_weight))
          .amount;
  std::erase_if(leaf.limited_users, [&](TenantAccount* user) {
    const bool is_over =
        may_hold_unreported(*user)
            ? is_over_limit(cluster, *user, user->active_use)
            : !is_within_any_users_share(*user, user->active_use) &&
                  measure.exceeds(user->active_use, weighted(cluster, limit, *user));
    if (is_over) return false;
    user->allowed = kEveryShape;
    reorder(cluster, *user);
    return true;
  });
}

}  // namespace heddle::engine
