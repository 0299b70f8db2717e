#include "policies/scheduler/preemption/preemption_record.h"

#include <fmt/format.h>

#include "policies/scheduler/explain/phrases.h"
#include "policies/scheduler/preemption/entitlements.h"

namespace heddle::engine {
namespace {

std::string reason_for(Grounds grounds) {
  switch (grounds) {
    case Grounds::queue_guarantee:
      return "queue_guarantee";
    case Grounds::queue_balance:
      return "queue_balance";
    case Grounds::minimum_share:
      return "minimum_share";
    case Grounds::fair_share:
      return "fair_share";
    case Grounds::priority:
      return "priority";
    case Grounds::user_limit:
      return "user_limit";
    case Grounds::application_share:
      break;
  }
  return "application_share";
}

std::string standing_of(const Cluster& cluster, const QueueAccount& leaf, Grounds grounds) {
  const std::string& path = cluster.spec(*leaf.queue).path;
  const std::string held = amounts(cluster, leaf.used);
  if (leaf.lane->kind == LaneKind::borrowed) {
    return fmt::format("{} borrows {}{}", path, held, under_label(*leaf.lane->partition));
  }
  const bool by_minimum = grounds == Grounds::minimum_share;
  const bool is_fair = cluster.plan->dialect == Dialect::fair;
  return fmt::format("{} holds {} against a {} of {}", path, held,
                     by_minimum ? "minimum share" : (is_fair ? "fair share" : "guarantee"),
                     amounts(cluster, by_minimum ? leaf.minimum : floor_of(cluster, leaf)));
}

std::string shares_now(const Cluster& cluster, const ApplicationAccount& gainer,
                       const ApplicationAccount& loser, Grounds grounds) {
  const ApplicationSpec& gaining = gainer.application->spec;
  const ApplicationSpec& losing = loser.application->spec;
  const std::string queue = standing_of(cluster, gainer.leaf(), grounds);
  switch (grounds) {
    case Grounds::priority:
      return fmt::format("its priority is {} against {}, and {}", gaining.priority, losing.priority,
                         queue);
    case Grounds::user_limit:
      return fmt::format("user {} holds {} and user {} holds {}, and {}", gaining.user,
                         amounts(cluster, gainer.tenant().used), losing.user,
                         amounts(cluster, loser.tenant().used), queue);
    case Grounds::application_share:
      return fmt::format("it holds {} and {} holds {}, and {}", amounts(cluster, gainer.used),
                         to_string(losing.id), amounts(cluster, loser.used), queue);
    default:
      return fmt::format("{}, while {}", queue,
                         standing_of(cluster, loser.leaf(), Grounds::fair_share));
  }
}

}  // namespace

std::string describe_ideal_shares(const Cluster& cluster, const Proposal& proposal,
                                  const std::vector<Resources>& shares) {
  const auto share_of = [&](size_t position) {
    return fmt::format("{} for {}", amounts(cluster, shares[position]),
                       cluster.tree[position].path);
  };
  absl::btree_set<size_t> losers;
  for (const Allocation* victim : proposal.victims) {
    if (victim->account->lane->kind == LaneKind::borrowed) continue;
    losers.insert(victim->application->leaf->position);
  }
  std::string text = "Ideal shares: " + share_of(proposal.demand->application->leaf->position);
  for (const size_t position : losers) text += "; " + share_of(position);
  return text + ".";
}

std::string describe_parent(const Cluster& cluster, const QueueAccount& parent, Grounds grounds) {
  return fmt::format("Its parent {}.", standing_of(cluster, parent, grounds));
}

void report(Cluster& cluster, Preemption::Step step, const Allocation& victim, const Demand& demand,
            Grounds grounds, std::string_view ideal_shares) {
  const ApplicationId beneficiary = demand.application->spec.id;
  cluster.decisions.preemptions.push_back(
      {.step = step,
       .victim = victim.id,
       .beneficiary = beneficiary,
       .reason = reason_for(grounds),
       .explanation = fmt::format(
           "{} needs the room for a container of {} ({}): {}.{}{}", to_string(beneficiary),
           amounts(cluster, demand.ask.size), reason_for(grounds),
           shares_now(cluster, *demand.bid().account, *victim.account, grounds),
           ideal_shares.empty() ? "" : " ", ideal_shares),
       .deadline = victim.deadline});
}

void report_spared(Cluster& cluster, const Allocation& victim, const Beneficiary& former) {
  // A notice that has not gone out yet is simply withdrawn.
  const auto is_its_notice = [&](const Preemption& notice) {
    return notice.victim == victim.id && notice.step == Preemption::Step::warned;
  };
  if (std::erase_if(cluster.decisions.preemptions, is_its_notice) > 0) return;
  cluster.decisions.preemptions.push_back(
      {.step = Preemption::Step::spared,
       .victim = victim.id,
       .beneficiary = former.application,
       .reason = reason_for(former.grounds),
       .explanation = fmt::format("{} no longer needs, or is no longer due, its room ({}).",
                                  to_string(former.application), reason_for(former.grounds)),
       .deadline = victim.deadline});
}

}  // namespace heddle::engine
