#include "policies/scheduler/explain/why.h"

#include <fmt/format.h>

#include "policies/scheduler/asks/parked_asks.h"
#include "policies/scheduler/explain/phrases.h"
#include "policies/scheduler/explain/why_limits.h"
#include "policies/scheduler/explain/why_nodes.h"
#include "policies/scheduler/explain/why_preemption.h"
#include "policies/scheduler/ledger/applications.h"
#include "policies/scheduler/limits/queue_limits.h"
#include "policies/scheduler/limits/room_for_tasks.h"
#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/ordering/ordering.h"
#include "policies/scheduler/placement/locality.h"
#include "policies/scheduler/placement/over_allocation.h"

namespace heddle::engine {
namespace {

// Each kind of ask costs a look at every node.
constexpr size_t kMostKindsExplained = 16;

bool is_same_kind(const Demand& left, const Demand& right) {
  const auto kind = [](const Demand& demand) {
    return std::tuple(demand.ask.size, demand.partition, demand.ready, demand.ask.master,
                      demand.ask.needs_guarantee, is_confined(demand.ask), demand.bid().parked_by,
                      holds_out_until(demand).has_value(), demand.reservations.empty());
  };
  return kind(left) == kind(right) && left.ask.avoided_nodes == right.ask.avoided_nodes &&
         (!is_confined(left.ask) || has_same_places(left.ask, right.ask));
}

// Asks that have the same answer.
struct AskKind {
  Demand* first = nullptr;
  int64_t containers = 0;
  std::vector<const Reservation*> reservations;
};

// Whether it wants something that no limit of its own, below that queue, holds back.
bool contends_under(const ApplicationAccount& account, const QueueAccount& queue) {
  ShapeSet shapes = account.wanted();
  const Account* above = account.parent;
  for (; above != nullptr && above != &queue; above = above->parent) shapes &= above->allowed;
  return above != nullptr && shapes != 0;
}

class Explanation {
 public:
  Explanation(Cluster& cluster, const Application& application, Time now)
      : cluster_(cluster), application_(application), now_(now), preemption_(cluster, now) {}

  std::vector<WaitReason> reasons() && {
    if (const Turnstile* turnstile = application_.turnstile) {
      const auto& line = turnstile->waiting;
      const auto ahead = std::distance(line.begin(), line.find(application_.seniority));
      give("application_limit",
           fmt::format("{}; {} ahead.", describe_turnstile(cluster_, application_),
                       counted(ahead, "application")));
    } else if (application_.demands.empty()) {
      give("nothing_pending",
           fmt::format("It waits for nothing, and holds {}.",
                       counted(std::ssize(application_.containers), "container")));
    } else {
      explain_asks();
    }
    return std::move(reasons_);
  }

 private:
  void give(std::string code, std::string message) {
    reasons_.push_back({std::move(code), std::move(message)});
  }

  void explain_asks() {
    std::vector<AskKind> kinds;
    for (const auto& [id, demand] : application_.demands) {
      auto kind = std::ranges::find_if(
          kinds, [&](const AskKind& known) { return is_same_kind(*known.first, *demand); });
      if (kind == kinds.end()) {
        if (kinds.size() == kMostKindsExplained) continue;
        kind = kinds.insert(kind, AskKind{demand.get()});
      }
      kind->containers += demand->ask.count;
      std::ranges::copy(demand->reservations, std::back_inserter(kind->reservations));
    }
    std::ranges::stable_sort(kinds, {},
                             [](const AskKind& kind) { return kind.first->ask.priority; });
    for (const auto& [demand, count, reservations] : kinds) {
      const std::string size = amounts(cluster_, demand->ask.size);
      waiting_ = demand->ask.master ? "its master needs " + size
                                    : fmt::format("{} of {} {}", counted(count, "container"), size,
                                                  count == 1 ? "waits" : "wait");
      explain(*demand);
      explain_reservations(reservations);
    }
  }

  void explain(Demand& demand) {
    const NodeTally tally(cluster_, demand);
    if (tally.large_enough() == 0) return give("no_node_fits", tally.none_fits(waiting_));
    const std::vector<BindingMaximum> maximums = binding_maximums(demand);
    for (const BindingMaximum& maximum : maximums) {
      if (demand.need[maximum.type] <= maximum.queue->maximum[maximum.type]) continue;
      give("queue_maximum",
           fmt::format("{}; {}.", describe_maximum(cluster_, demand, maximum), waiting_));
      // Nothing else matters, unless there is room outside the maximum.
      if (demand.bids.size() == 1) return;
      break;
    }
    const size_t given = reasons_.size();
    const bool lacks_room = tally.with_room() == 0 || !maximums.empty();
    const auto refusal = demand.ready ? std::nullopt : master_refusal(cluster_, demand);
    // A limit of all that there is only repeats that there is no room.
    const QueueAccount& leaf = demand.bid().account->leaf();
    const bool is_whole =
        refusal && !refusal->by_user_limit &&
        (refusal->crowded != nullptr ? chosen_master_share(cluster_, leaf) == 1.0
                                     : master_share_of(cluster_, leaf) >= Fraction::whole(1));
    if (refusal && !(is_whole && lacks_room)) explain_master(demand, *refusal);
    explain_locality(demand);
    for (const BindingMaximum& maximum : maximums) explain_maximum(demand, maximum, tally);
    explain_user_limit(demand);
    explain_room(demand, tally, maximums.empty());
    if (reasons_.size() == given && maximums.empty()) {
      give("awaiting_turn",
           fmt::format("No limit holds it back, and there is room on {}; {}, with {} ahead.",
                       counted(tally.with_room(), "node"), waiting_, applications_ahead(demand)));
    }
  }

  void explain_master(const Demand& master, const MasterRefusal& refusal) {
    const auto& line = master.bid().account->leaf().masters_waiting;
    const auto ahead =
        std::distance(line.begin(), line.find({application_.seniority, master.ask.id}));
    std::string message =
        fmt::format("{}; {}, with {} ahead.", describe_master_limit(cluster_, master, refusal),
                    waiting_, counted(ahead, "application"));
    if (refusal.crowded != nullptr)
      message += ' ' + describe_end_of_crowding(cluster_, master, refusal, now_);
    give("master_limit", std::move(message));
  }

  void explain_locality(const Demand& demand) {
    const std::optional<Time> until = holds_out_until(demand);
    if (!until) return;
    std::vector<std::string_view> keys;
    if (!demand.ask.hosts.empty()) keys.emplace_back("heddle.placement.host-delay-ms");
    if (!is_confined(demand.ask)) keys.emplace_back("heddle.placement.rack-delay-ms");
    give("locality_delay",
         fmt::format("It holds out {} more for a host or rack that it prefers ({}); {}.",
                     time_left(*until, now_), fmt::join(keys, ", "), waiting_));
  }

  void explain_maximum(Demand& demand, const BindingMaximum& maximum, const NodeTally& tally) {
    const auto& [queue, type] = maximum;
    if (demand.need[type] > queue->maximum[type]) return;
    // Other leaves hold room under this maximum, and `cluster_full` will not speak of them.
    const bool others_hold =
        queue->used != demand.bid().account->leaf().used && tally.with_room() > 0 && demand.ready;
    give("queue_maximum",
         fmt::format("{}; {}, with {} ahead.{}", describe_maximum(cluster_, demand, maximum),
                     waiting_, applications_ahead(demand, queue),
                     others_hold ? ' ' + preemption_.explain(demand) : ""));
  }

  void explain_user_limit(const Demand& demand) {
    const TenantAccount& user = demand.bid().account->tenant();
    // What is reserved for this very ask is not in its way.
    const bool is_reserved = demand.ask.count == std::ssize(demand.reservations);
    if (is_reserved && !demand.reservations.front()->grounds) return;
    const Resources holding = is_reserved ? user.used : user.committed();
    if (!is_over_limit(cluster_, user, holding)) return;
    give("user_limit",
         fmt::format("{}; {}.", describe_user_limit(cluster_, user, holding), waiting_));
  }

  void explain_room(Demand& demand, const NodeTally& tally, bool within_maximums) {
    const Lane& lane = demand.bid().lane();
    if (tally.with_room() == 0) {
      if (const Node* node = tally.left_to_tasks(); node != nullptr && demand.ready) {
        give("master_limit",
             fmt::format(
                 "{} has room, but masters keep off it, as it is the last one for large tasks "
                 "that wait or that a new master has yet to ask for; {}. It needs those to "
                 "start, an application to end, or more nodes.",
                 node->spec.name, waiting_));
      }
      if (const Node* node = tally.avoided()) {
        give("node_avoided",
             fmt::format("{} has room, but it keeps off nodes where it has failed while another "
                         "could take it, for up to {} more{}; {}.",
                         node->spec.name, time_left(*demand.avoidance->until, now_),
                         demand.ask.master
                             ? " (yarn.resourcemanager.am-scheduling.node-blacklisting-enabled)"
                             : "",
                         waiting_));
      }
      give("cluster_full",
           fmt::format("No node that it may use has room; {}, with {} ahead. {} {}{}", waiting_,
                       applications_ahead(demand), tally.none_has_room(),
                       preemption_.explain(demand), why_not_opportunistic(demand)));
    } else if (within_maximums && tally.with_room() > tally.to_borrow() &&
               overfills_partition(lane, demand.need)) {
      give("cluster_full",
           fmt::format("Nodes have shrunk to {}{}, and containers hold {}; {}. {}",
                       amounts(cluster_, lane.root->maximum), under_label(*demand.partition),
                       amounts(cluster_, lane.root->used), waiting_, preemption_.explain(demand)));
    }
  }

  std::string why_not_opportunistic(const Demand& demand) const {
    if (!cluster_.plan->over_allocation.enabled() || demand.ask.master) return "";
    const Queue& leaf = *application_.leaf;
    if (!cluster_.spec(leaf).takes_opportunistic) {
      const Queue& source = source_of(
          cluster_, leaf, [](const QueueSpec& above) { return !above.takes_opportunistic; });
      return fmt::format(" Its queue takes no opportunistic room (heddle.queue.{}.opportunistic).",
                         cluster_.spec(source).path);
    }
    if (demand.ask.needs_guarantee) {
      return " It takes no opportunistic room: it asked for a guarantee, was evicted twice, or has "
             "a master whose type is not in heddle.overallocation.application-types and no tag "
             "heddle.opportunistic=true.";
    }
    if (!may_be_opportunistic(cluster_, demand))
      return " Custom resource types are not over-allocated.";
    if (holds_out_until(demand)) return "";
    if (awaits_preemption(cluster_, demand))
      return " It takes no opportunistic room while preemption may yet give it its share.";
    return " No opportunistic room is open to it now "
           "(yarn.nodemanager.overallocation.general-utilization-threshold).";
  }

  void explain_reservations(const std::vector<const Reservation*>& reservations) {
    const auto is_claim = [](const Reservation* kept) { return kept->grounds.has_value(); };
    const int64_t claims = std::ranges::count_if(reservations, is_claim);
    if (claims > 0) {
      give("preempting", fmt::format("Preemption is making room for {}, {}.",
                                     counted(claims, "container"), victims_of(reservations)));
    }
    const auto first = std::ranges::find_if_not(reservations, is_claim);
    if (first == reservations.end()) return;
    const Node* node = (*first)->node;
    const QueueAccount* queue = (*first)->saving_in;
    give("reserved", fmt::format("Room is kept for {} as it comes free, the first {}.",
                                 counted(std::ssize(reservations) - claims, "container"),
                                 node != nullptr ? "on " + node->spec.name
                                 : queue != nullptr
                                     ? "under the maximum of " + cluster_.spec(*queue->queue).path
                                     : "in its queue, until a node has it too"));
  }

  std::string victims_of(const std::vector<const Reservation*>& reservations) const {
    int64_t victims = 0;
    Time deadline = now_;
    for (const Reservation* claim : reservations) {
      victims += std::ssize(claim->victims);
      for (const Allocation* victim : claim->victims)
        deadline = std::max(deadline, victim->deadline);
    }
    if (victims == 0) return "out of what it takes for others";
    if (deadline == now_) return fmt::format("and waits for {} to stop", counted(victims, "other"));
    return fmt::format(
        "by taking {} within {} ({})", counted(victims, "other"), time_left(deadline, now_),
        cluster_.plan->dialect == Dialect::fair
            ? "yarn.scheduler.fair.waitTimeBeforeKill"
            : "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill");
  }

  // Those that would have room under the queue, or in the partition, before it.
  std::string applications_ahead(const Demand& demand, const QueueAccount* queue = nullptr) {
    const ApplicationAccount& own = *demand.bid().account;
    if (queue == nullptr) queue = own.lane->root;
    const auto [entry, is_new] = ahead_.try_emplace(queue);
    if (is_new) {
      for (const auto& [id, other] : cluster_.applications) {
        const ApplicationAccount* account = other->accounts.find(*own.lane);
        if (account == nullptr || account == &own || !contends_under(*account, *queue)) continue;
        entry->second += precedes(cluster_, *account, own) ? 1 : 0;
      }
    }
    return counted(entry->second, "application");
  }

  const Cluster& cluster_;
  const Application& application_;
  Time now_;
  PreemptionOutlook preemption_;
  std::string waiting_;  // "12 containers of 2 GiB wait"
  absl::flat_hash_map<const QueueAccount*, int64_t> ahead_;
  std::vector<WaitReason> reasons_;
};

}  // namespace

std::vector<WaitReason> explain_wait(Cluster& cluster, ApplicationId id, Time now) {
  const Application* application = find_application(cluster, id);
  if (application == nullptr) {
    return {
        {"not_scheduled", "The scheduler does not have it: it has ended, or is just arriving."}};
  }
  return Explanation(cluster, *application, now).reasons();
}

}  // namespace heddle::engine
