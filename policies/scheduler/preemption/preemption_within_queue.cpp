#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/preemption/entitlements.h"
#include "policies/scheduler/preemption/preemption_rules.h"

namespace heddle::engine {
namespace {

class WithinQueue {
 public:
  WithinQueue(Round& round, QueueAccount& leaf)
      : round_(round),
        cluster_(round.cluster),
        terms_(cluster_.plan->preemption),
        leaf_(leaf),
        queue_(*leaf.queue),
        measure_(leaf.lane->partition->measure),
        given_(leaf.leaving) {}

  // The CapacityScheduler's: for users below their share, and for applications of higher priority.
  void plan_by_users_and_priorities() {
    if (!is_full_enough(cluster_, leaf_)) return;
    allowance_ = leaf_.minimum_share * terms_.within_most_per_round.to_double();
    if (queue_.limits_users) compute_user_shares();
    const std::vector<Demand*> demands = live_demands(cluster_, leaf_);
    if (!terms_.within_priority_first) plan_for_users(demands);
    plan_for_priorities(demands);
    if (terms_.within_priority_first) plan_for_users(demands);
  }

  // The FairScheduler's: for applications that have starved below their part of the fair share.
  void plan_by_application_shares() {
    if (queue_.ordering == Ordering::fifo || queue_.turnstile.running < 2) return;
    const QueuePreemptionTerms& own = cluster_.spec(queue_).preemption;
    const auto share_of = [&](const Resources& amounts) {
      return queue_.ordering == Ordering::drf ? measure_.dominant_share(amounts)
                                              : measure_.share(amounts, kMemory);
    };
    const double due = share_of(leaf_.fair_share) / static_cast<double>(queue_.turnstile.running);
    absl::flat_hash_set<const Account*> starved;
    for (const auto& [seniority, application] : queue_.applications) {
      ApplicationAccount* account = application->accounts.find(*leaf_.lane);
      if (account == nullptr) continue;
      const bool starves = account->pending_containers > 0 &&
                           share_of(account->used) < due * own.fair_share_threshold.to_double();
      if (round_.has_starved(starves, account->below_fair_share_since, own.fair_share_timeout)) {
        starved.insert(account);
      }
    }
    if (starved.empty() || !is_busy_enough(cluster_, *leaf_.lane->partition)) return;
    const std::vector<Demand*> demands = live_demands(cluster_, leaf_);
    // A part need not be whole containers. So an application may end one past its part, and in the
    // last resort a victim's may end below it, though not below the one that gains.
    for (const Reach reach : kReaches) {
      for (Demand* demand : demands) {
        const Account& account = *demand->bid().account;
        const auto gained = [&] { return share_of(account.prospective() + demand->ask.size); };
        const auto may_gain = [&] {
          const bool fits_part = gained() <= due + Measure::kTolerance;
          if (reach != Reach::past_share) return fits_part;
          return !fits_part && share_of(account.prospective()) + Measure::kTolerance < due;
        };
        const auto may_take = [&](const Allocation& victim) {
          const Resources held = victim.account->used - victim.account->leaving;
          const double least = reach == Reach::below_floors ? gained() : due;
          return share_of(held) > due &&
                 share_of(held - victim.size()) + Measure::kTolerance >= least;
        };
        while (starved.contains(&account) && may_gain() &&
               propose(*demand, Grounds::application_share, may_take)) {
        }
      }
    }
  }

 private:
  void compute_user_shares() {
    std::vector<const TenantAccount*> users;
    Fraction total_weight;
    for (const auto& [name, tenant] : queue_.tenants) {
      const TenantAccount* user = tenant.accounts.find(*leaf_.lane);
      if (user == nullptr || (user->containers == 0 && !user->active)) continue;
      users.push_back(user);
      total_weight.billionths += tenant.weight.billionths;
    }
    for (const TenantAccount* user : users) {
      const Resources share = user_share(cluster_, *user, total_weight);
      user_shares_.emplace(user, share);
      anyone_over_share_ |= measure_.exceeds(user->used, share);
    }
  }

  bool keeps_user_share(const Allocation& victim) const {
    const TenantAccount& user = victim.account->tenant();
    return !measure_.exceeds(user_shares_.at(&user), user.used - user.leaving - victim.size());
  }

  void plan_for_users(const std::vector<Demand*>& demands) {
    if (!anyone_over_share_) return;
    for (Demand* demand : demands) {
      const TenantAccount& user = demand->bid().account->tenant();
      const auto may_take = [&](const Allocation& victim) {
        const TenantAccount& other = victim.account->tenant();
        const bool outranks =
            victim.application->spec.priority > demand->application->spec.priority;
        // A grant may overshoot the limit by one container, which alone is no cause to take it.
        return &other != &user && !(terms_.within_priority_first && outranks) &&
               measure_.exceeds(other.used - victim.size(), user_shares_.at(&other)) &&
               keeps_user_share(victim);
      };
      // As at a grant, a user below its share may end a container past it.
      while (measure_.exceeds(user_shares_.at(&user), user.prospective()) &&
             propose(*demand, Grounds::user_limit, may_take)) {
      }
    }
  }

  void plan_for_priorities(const std::vector<Demand*>& demands) {
    if (queue_.ordering != Ordering::fifo) return;
    const int32_t lowest = queue_.applications.rbegin()->second->spec.priority;
    const bool users_first = queue_.limits_users && !terms_.within_priority_first;
    for (Demand* demand : demands) {
      const Application& application = *demand->application;
      const auto may_take = [&](const Allocation& victim) {
        return victim.application->spec.priority < application.spec.priority &&
               (!users_first || victim.application->tenant == application.tenant ||
                keeps_user_share(victim));
      };
      while (application.spec.priority > lowest && propose(*demand, Grounds::priority, may_take)) {
      }
    }
  }

  bool has_allowance() const { return measure_.share(given_) + Measure::kTolerance < allowance_; }

  // Masters are never taken for their own queue, and neither is room kept for another queue.
  bool propose(Demand& demand, Grounds grounds, std::function<bool(const Allocation&)> may_take) {
    if (!has_allowance()) return false;
    const VictimSearch::Rules rules{
        .is_available =
            [&](const Allocation& container) {
              return &container.account->leaf() == &leaf_ && !container.master;
            },
        .may_take = std::move(may_take),
        .may_claim =
            [&](const Node& node) {
              return std::ranges::all_of(node.reservations, [&](const Reservation* kept) {
                return kept->grounds || kept->demand->application->leaf == &queue_;
              });
            }};
    if (!round_.propose(search(), demand, grounds, rules)) return false;
    for (const Allocation* victim : round_.proposals.back().victims) given_ += victim->size();
    return true;
  }

  VictimSearch& search() {
    if (search_) return *search_;
    std::vector<Allocation*> containers;
    for (const auto& [seniority, application] : queue_.applications) {
      containers.insert(containers.end(), application->containers.begin(),
                        application->containers.end());
    }
    search_.emplace(cluster_, containers, round_.effort);
    for (Allocation* container : containers) {
      if (container->fate != Allocation::Fate::running) search_->include(*container->node);
    }
    return *search_;
  }

  Round& round_;
  const Cluster& cluster_;
  const PreemptionTerms& terms_;
  QueueAccount& leaf_;
  const Queue& queue_;
  const Measure& measure_;
  Resources given_;
  double allowance_ = 1;  // The share of the partition that may be under notice at once.
  absl::flat_hash_map<const TenantAccount*, Resources> user_shares_;
  bool anyone_over_share_ = false;
  std::optional<VictimSearch> search_;
};

}  // namespace

void plan_within_queue(Round& round, QueueAccount& leaf) {
  const QueuePlan& plan = *round.cluster.plan;
  const QueuePreemptionTerms& own = round.cluster.spec(*leaf.queue).preemption;
  if (!own.preemptable || !own.preemptable_within) return;
  if (plan.dialect == Dialect::fair) {
    WithinQueue(round, leaf).plan_by_application_shares();
  } else if (plan.preemption.within_queues && leaf.pending_containers > 0) {
    WithinQueue(round, leaf).plan_by_users_and_priorities();
  }
}

}  // namespace heddle::engine
