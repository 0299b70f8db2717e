#include "policies/scheduler/limits/user_limits.h"

#include "policies/scheduler/nodes/node.h"
#include "policies/shares/measure.h"
#include "policies/shares/user_limit.h"

namespace heddle::engine {
namespace {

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
class LeafFormula {
 public:
  LeafFormula(const QueueAccount& leaf, int64_t users_share)
      : step_(leaf.plan().minimum_allocation),
        measure_(leaf.measure()),
        bounds_(leaf.user_bounds),
        capacity_(bounds_.guarantee),
        least_(bounds_.least) {
    const Resources consumed = round_up(
        part_of(leaf.partition().size, static_cast<double>(users_share) / kWholeShare), step_);
    within_guarantee_ = measure_.exceeds(bounds_.guarantee, consumed);
    if (within_guarantee_) return;
    capacity_ = consumed + step_;
    least_ = scaled(capacity_, leaf.spec().user_limit->minimum_share);
  }

  const Resources& capacity() const { return capacity_; }
  bool within_guarantee() const { return within_guarantee_; }
  const Resources& least() const { return least_; }
  const Resources& most() const { return bounds_.most; }

  // For a user of weight 1, whose part of what users hold is `equal_part`.
  UserLimit limit_for(const Resources& equal_part) const {
    const Resources& part = measure_.exceeds(least_, equal_part) ? least_ : equal_part;
    if (measure_.exceeds(bounds_.most, part))
      return {round_up(part, step_), UserLimit::Cause::other_users};
    return {round_up(bounds_.most, step_),
            bounds_.most_by_factor ? UserLimit::Cause::factor : UserLimit::Cause::queue_maximum};
  }

 private:
  const Resources& step_;
  const Measure& measure_;
  const UserLimitBounds& bounds_;
  Resources capacity_;
  Resources least_;
  bool within_guarantee_;
};

Resources weighted(const Resources& limit, const UserAccount& user) {
  const Fraction weight = user.user->weight;
  if (weight == Fraction::whole(1)) return limit;
  return round_down(scaled(limit, weight), user.leaf().plan().minimum_allocation);
}

bool is_within_any_users_share(const UserAccount& user, const Resources& holding) {
  return user.user->weight >= Fraction::whole(1) &&
         user.measure().share(holding) < user.leaf().share_of_any_user;
}

// The limit is at least the lesser of the user's equal part and the upper bound. Comparing shares
// with those two spares most users the rest of the formula.
bool is_within_equal_part(const UserAccount& user, const Resources& holding) {
  constexpr double kMargin = 10 * Measure::kTolerance;
  if (!user.active || user.user->weight < Fraction::whole(1) || holding != user.active_use)
    return false;
  const QueueAccount& leaf = user.leaf();
  const Measure& measure = user.measure();
  const double share = measure.share(holding) + kMargin;
  return share < leaf.share_of_most &&
         share * std::max(leaf.active_weight.to_double(), 1.0) <
             measure.share_of_sum(leaf.active_use, leaf.plan().minimum_allocation);
}

struct UserFormula {
  LeafFormula leaf;
  Resources equal_part;
  bool alone = false;  // Then its part is always more than it holds.
};

UserFormula formula_at(const UserAccount& user, const Resources& holding) {
  const QueueAccount& leaf = user.leaf();
  Resources in_use = leaf.active_use + holding + user.leaf().plan().minimum_allocation;
  Fraction total_weight = leaf.active_weight;
  if (user.active) {
    in_use -= user.active_use;
  } else {
    total_weight.billionths += user.user->weight.billionths;
  }
  return {LeafFormula(leaf, leaf.users_share - user.share + fixed_share(user, holding)),
          divided_up(in_use, total_weight), leaf.active_users == (user.active ? 1 : 0)};
}

// Whether no holding from `low` to `high` can be over the limit. On either side of the guarantee,
// each term of the formula only grows with the holding, so it is enough that every term that could
// decide anywhere between allows `high` at its lowest.
bool stays_within_limit(const UserAccount& user, const Resources& low, const Resources& high) {
  if (is_within_any_users_share(user, high)) return true;
  const UserFormula from = formula_at(user, low);
  const UserFormula to = formula_at(user, high);
  if (from.leaf.within_guarantee() != to.leaf.within_guarantee()) return false;
  const Measure& measure = user.measure();
  const auto allows = [&](const Resources& term) {
    const Resources limit = round_up(term, user.leaf().plan().minimum_allocation);
    return !measure.exceeds(high, weighted(limit, user));
  };
  const auto is_capped = [&](const UserFormula& at) {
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

UserLimit user_limit(const UserAccount& user, const Resources& holding) {
  const UserFormula formula = formula_at(user, holding);
  UserLimit limit = formula.leaf.limit_for(formula.equal_part);
  limit.amount = weighted(limit.amount, user);
  return limit;
}

Resources user_ceiling(const UserAccount& user) {
  const QueueAccount& leaf = user.leaf();
  if (!leaf.queue->limits_users) return kUnlimitedRoom;
  // A limit binds a share, whichever type reaches it.
  const Partition& partition = user.partition();
  const double share = partition.measure.share(
      weighted(round_up(leaf.user_bounds.most, user.leaf().plan().minimum_allocation), user));
  if (share >= 1) return kUnlimitedRoom;
  Resources ceiling = part_of(partition.size, share);
  if (user.leaf().plan().calculator == Calculator::memory_only) ceiling = memory_alone(ceiling);
  return ceiling;
}

Resources user_share(const UserAccount& user, Fraction total_weight) {
  const LeafFormula formula(user.leaf(), user.leaf().users_share);
  return weighted(formula.limit_for(divided_up(formula.capacity(), total_weight)).amount, user);
}

std::optional<UserRefusal> user_refusal(const UserAccount& user, const Resources& holding) {
  if (!user.leaf().queue->limits_users || user.pool->kind != PoolKind::guaranteed)
    return std::nullopt;
  const auto refusal_at = [&](const Resources& held) -> std::optional<UserRefusal> {
    if (is_within_any_users_share(user, held) || is_within_equal_part(user, held))
      return std::nullopt;
    const UserLimit limit = user_limit(user, held);
    if (!user.measure().exceeds(held, limit.amount)) return std::nullopt;
    return UserRefusal{limit, holding, user.unreported()};
  };
  return user.may_hold_unreported() ? refusal_at(holding + user.unreported()) : refusal_at(holding);
}

// The formula picks whole vectors and rounds them, so a limit can fall as its user grows. Whole
// runs of grants are proved at once, and mostly the first try proves them all.
int64_t grants_within_user_limit(const UserAccount& user, const Resources& size, int64_t most) {
  constexpr int kMostTries = 512;
  if (!user.leaf().queue->limits_users) return most;
  const auto after = [&](int64_t grants) { return user.committed() + size * grants; };
  const Resources unreported = user.unreported();
  int64_t proved = std::min<int64_t>(most, 1);
  int64_t run = most;
  for (int tries = 0; proved < most && tries < kMostTries; ++tries) {
    run = std::min(run, most - proved);
    if (run == 1 && user_refusal(user, after(proved))) break;
    if (run == 1 || stays_within_limit(user, after(proved) + unreported,
                                       after(proved + run - 1) + unreported)) {
      proved += run;
      run *= 2;
    } else {
      run /= 2;
    }
  }
  return proved;
}

bool hold_back_if_over_limit(Accounts& accounts, const UserAccount& user) {
  if (!user_refusal(user, user.committed())) return false;
  accounts.hold_back(user);
  return true;
}

// All active users of weight 1 have the same limit, so the formula is worked out once.
void review_users(Accounts& accounts, const QueueAccount& leaf) {
  if (leaf.held_back_users.empty()) return;
  const Resources equal_part =
      divided_up(leaf.active_use + leaf.plan().minimum_allocation, leaf.active_weight);
  const Resources limit = LeafFormula(leaf, leaf.users_share).limit_for(equal_part).amount;
  accounts.let_back(leaf, [&](const UserAccount& user) {
    if (user.may_hold_unreported()) return user_refusal(user, user.active_use).has_value();
    return !is_within_any_users_share(user, user.active_use) &&
           leaf.measure().exceeds(user.active_use, weighted(limit, user));
  });
}

}  // namespace heddle::engine
