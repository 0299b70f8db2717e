#include "policies/scheduler/explain/why_limits.h"

#include <fmt/format.h>

#include "policies/config/keys/capacity_keys.h"
#include "policies/config/keys/daemon_keys.h"
#include "policies/config/keys/fair_keys.h"
#include "policies/config/keys/queue_keys.h"
#include "policies/model/partition_settings.h"
#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/phrases.h"
#include "policies/scheduler/queues/queue.h"
#include "policies/shares/master_limit.h"
#include "policies/shares/measure.h"
#include "policies/shares/user_weights.h"

namespace heddle::engine {
namespace {

// A maximum that only repeats its parent's is set further up.
const QueueAccount& setter_of_maximum(const QueueAccount& queue, size_t type) {
  const QueueAccount* setter = &queue;
  while (setter->parent != nullptr &&
         setter->parent_queue()->maximum[type] == setter->maximum[type])
    setter = setter->parent_queue();
  return *setter;
}

std::string maximum_key(const QueueAccount& queue, size_t type) {
  const Partition& partition = queue.partition();
  const Dialect dialect = queue.plan().dialect;
  const auto* settings = find_partition_settings(dialect, queue.spec(), partition.label);
  // A queue with no capacity under a label has no maximum there either.
  const std::string ending =
      labelled(partition,
               settings != nullptr ? keys::kQueueMaximumCapacity.name : keys::kQueueCapacity.name);
  const bool is_raised = dialect == Dialect::fair && settings != nullptr && settings->maximum &&
                         queue.maximum[type] > 0 && queue.maximum[type] == queue.minimum[type];
  return queue_key(*queue.queue, ending, keys::kMaxResourcesElement) +
         (is_raised ? fmt::format(", and no less than its <{}>", keys::kMinResourcesElement) : "");
}

// ", with 2 GiB more reserved", or nothing.
std::string with_more(std::string_view more, bool any, std::string_view where) {
  return any ? fmt::format(", with {} more {}", more, where) : "";
}

std::string on_late_nodes() {
  return fmt::format("counted for nodes that have yet to report after a restart ({})",
                     keys::kRecoveryWait);
}

std::string user_weight_key(const UserAccount& user) {
  const LeafUser& member = *user.user;
  const Queue* source = user.leaf().queue;
  const std::optional<size_t> position =
      find_user_weight(*source->tree, source->position, member.name);
  while (position && source->position != *position) source = source->parent;
  return fmt::format("{} {}", queue_key(*source, keys::kQueueUserWeight.with(member.name), ""),
                     decimal(member.weight));
}

std::string factor_key(const Queue& leaf) {
  return fmt::format("{} {}", queue_key(leaf, keys::kQueueUserLimitFactor, ""),
                     decimal(*leaf.spec().user_limit->factor));
}

std::string user_percent_key(const QueueAccount& leaf) {
  return fmt::format("{} {:g}, among {}", queue_key(*leaf.queue, keys::kQueueMinimumUserLimit, ""),
                     leaf.spec().user_limit->minimum_share.to_double() * 100,
                     counted(leaf.active_users, "active user"));
}

bool has_labelled_master_share(const QueueAccount& leaf) {
  const auto& partitions = leaf.spec().partitions;
  const auto settings = partitions.find(leaf.partition().label);
  return settings != partitions.end() && settings->second.master_share;
}

std::string master_share_key(const QueueAccount& leaf) {
  constexpr std::string_view kEnding = keys::kQueueMasterShare;
  const QueueSpec& spec = leaf.spec();
  std::string key = queue_key(
      *leaf.queue,
      has_labelled_master_share(leaf) ? labelled(leaf.partition(), kEnding) : std::string(kEnding),
      keys::kMaxMasterShareElement);
  // A queue that is made on demand has no elements of its own.
  if (leaf.plan().dialect == Dialect::fair && spec.dynamic)
    key = fmt::format("<{}>", keys::kDefaultMasterShareElement);
  return fmt::format("{} {}", key, decimal(master_share_of(leaf).value_or(Fraction{})));
}

// The settings that went into the formula of policies/shares/master_limit.h.
std::string master_limit_settings(const PendingAsk& master, const MasterRefusal& refusal) {
  const UserAccount& user = master.user();
  const QueuePlan& plan = master.plan();
  const bool of_user = refusal.by_user_limit;
  const QueueAccount& leaf = user.leaf();
  const std::string share = master_share_key(leaf);
  if (plan.dialect == Dialect::fair) {
    return leaf.fair_share.is_zero()
               ? share + " of what it can reach"
               : fmt::format("{} of its fair share, {}", share, amounts(plan, leaf.fair_share));
  }
  if (!of_user && leaf.partition().label.empty())
    return share + " of the room that the queue can reach";
  const Resources guarantee = leaf.guarantee_for_limits();
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    if (master.need[type] == 0 || guarantee[type] > 0 || refusal.limit[type] > 0) continue;
    // No part of nothing would do.
    const QueueAccount* source = &leaf;
    while (source->depth > 1 && source->parent_queue()->minimum[type] == 0)
      source = source->parent_queue();
    return fmt::format(
        "{} guarantees it no {}",
        queue_key(*source->queue, labelled(*master.partition, keys::kQueueCapacity), ""),
        plan.types.name(type));
  }
  std::string settings = fmt::format("{} of its guarantee, {}", share, amounts(plan, guarantee));
  const auto& limit = leaf.spec().user_limit;
  if (!of_user || !limit || !limit->factor) return settings;
  settings += "; " + factor_key(*leaf.queue);
  if (leaf.active_users > 1 && limit->minimum_share < Fraction::whole(1))
    settings += "; " + user_percent_key(leaf);
  if (user.user->weight < Fraction::whole(1)) settings += "; " + user_weight_key(user);
  return settings;
}

}  // namespace

std::string describe_running_limit(const Application& application, const RunningRefusal& refusal) {
  const QueuePlan& plan = *application.leaf->plan;
  const Queue* queue = refusal.queue;
  const std::string& user = application.spec.user;
  const bool has_own = plan.user_max_running_applications.contains(user);
  std::string key;
  if (queue != nullptr) {
    key = queue_key(*queue, keys::kQueueMaxParallelApps, keys::kMaxRunningAppsElement);
  } else if (plan.dialect == Dialect::capacity) {
    key = has_own ? keys::kUserMaxParallelApps.with(user).name
                  : std::string(keys::kAnyUserMaxParallelApps.name);
  } else {
    key = has_own ? fmt::format("<{}> of user {}", keys::kMaxRunningAppsElement, user)
                  : fmt::format("<{}>", keys::kDefaultUserMaxAppsElement);
  }
  return fmt::format("{} may run {} at once ({}) and runs {}",
                     queue != nullptr ? queue->spec().path : "User " + user,
                     counted(refusal.limit, "application"), key, refusal.running);
}

std::optional<Fraction> master_share_of(const QueueAccount& leaf) {
  return master_share_in(leaf.spec(), leaf.partition().label);
}

std::string describe_master_limit(const PendingAsk& master, const MasterRefusal& refusal) {
  const UserAccount& user = master.user();
  const QueueAccount& queue = refusal.crowded != nullptr ? *refusal.crowded : user.leaf();
  const QueuePlan& plan = master.plan();
  const std::string& path = queue.spec().path;
  const std::string limit =
      amounts(plan, refusal.limit, master.need) + under_label(*master.partition);
  const Resources& running = refusal.by_user_limit ? user.masters : queue.masters;
  const std::string held = amounts(plan, running) +
                           with_more(amounts(plan, refusal.held - running), refusal.held != running,
                                     "promised to masters that wait for room");
  if (refusal.crowded != nullptr) {
    return fmt::format("All masters in {} may hold {}, so that tasks have room, and they hold {}",
                       queue.parent != nullptr ? path : "the cluster", limit, held);
  }
  return fmt::format("{} lets {} hold {} ({}) and they hold {}", path,
                     refusal.by_user_limit ? "the masters of user " + user.user->name : "masters",
                     limit, master_limit_settings(master, refusal), held);
}

std::string describe_end_of_crowding(const PendingAsk& master, const MasterRefusal& refusal,
                                     Time now) {
  const QueueAccount& leaf = master.leaf();
  const size_t type = first_lacking(master.need * master.count, refusal.limit - refusal.held);
  const QueueAccount& setter = setter_of_maximum(*refusal.crowded, type);
  std::string text = "It needs an application to end, or ";
  if (refusal.until) {
    text = fmt::format(
        "One more joins them each minute while no task needs the room, the next in {}. To start "
        "sooner it needs an application to end, or ",
        time_left(*refusal.until, now));
  }
  text += setter.maximum[type] < master.partition->size[type]
              ? fmt::format("a higher maximum ({})", maximum_key(setter, type))
              : "more nodes";
  const std::optional<Fraction> share = master_share_of(leaf);
  if (!leaf.plan().has_queue_file) {
    text += fmt::format(", or a queue file with a share for masters near 1 ({})",
                        keys::kQueueMasterShare);
  } else if (share && *share < Fraction::whole(1)) {
    text += fmt::format(", or a share for masters nearer 1 ({})", master_share_key(leaf));
  }
  return text + '.';
}

std::string describe_user_limit(const UserAccount& user, const UserRefusal& refusal) {
  const QueueAccount& leaf = user.leaf();
  const QueuePlan& plan = leaf.plan();
  const auto& [limit, holding, unreported] = refusal;
  const bool is_light = user.user->weight < Fraction::whole(1);
  std::vector<std::string> settings;
  if (limit.cause == UserLimit::Cause::factor) {
    settings.push_back(fmt::format("{} times its guarantee, {}", factor_key(*leaf.queue),
                                   amounts(plan, leaf.guarantee_for_limits())));
  } else if (limit.cause == UserLimit::Cause::other_users) {
    if (!is_light || leaf.spec().user_limit->minimum_share < Fraction::whole(1))
      settings.push_back(user_percent_key(leaf));
  } else if (!is_light) {
    const size_t type = leaf.measure().dominant_type(holding);
    const QueueAccount& setter = setter_of_maximum(leaf, type);
    settings.push_back(setter.parent != nullptr ? maximum_key(setter, type)
                                                : "all that the nodes have");
  }
  if (user.user->weight != Fraction::whole(1)) settings.push_back(user_weight_key(user));
  return fmt::format(
      "{} lets user {} hold {}{} ({}) and the user holds {}{}{}", leaf.spec().path, user.user->name,
      amounts(plan, limit.amount), under_label(user.partition()), fmt::join(settings, "; "),
      amounts(plan, user.used),
      with_more(amounts(plan, holding - user.used), holding != user.used, "reserved"),
      with_more(amounts(plan, unreported), !unreported.is_zero(), on_late_nodes()));
}

std::vector<MaximumRefusal> binding_maximums(const PendingAsk& ask,
                                             const Reservation* reservation) {
  std::vector<MaximumRefusal> maximums;
  auto refusal = reservation != nullptr ? maximum_refusal(*reservation)
                                        : maximum_refusal(ask.leaf(), ask.need);
  while (refusal) {
    // A type in which the whole maximum is too small says more than one that is only used up.
    size_t type = first_lacking(ask.need, refusal->queue->maximum);
    if (type == kMaxResourceTypes || refusal->queue->ceiling[type] == kUnlimited)
      type = refusal->type;
    const QueueAccount& setter = setter_of_maximum(*refusal->queue, type);
    maximums.push_back({&setter, type});
    if (setter.parent == nullptr) return maximums;
    refusal =
        reservation != nullptr ? std::nullopt : maximum_refusal(*setter.parent_queue(), ask.need);
  }
  // The FairScheduler's root can have a maximum, too.
  refusal = partition_refusal(ask.account(), ask.need);
  if (refusal && refusal->queue->maximum[refusal->type] < ask.partition->size[refusal->type])
    maximums.push_back(*refusal);
  return maximums;
}

std::string describe_maximum(const PendingAsk& ask, const MaximumRefusal& maximum) {
  const auto& [queue, type] = maximum;
  const QueuePlan& plan = ask.plan();
  const std::string limit =
      fmt::format("{} may hold {}{} ({})", queue->spec().path, amount(plan, queue->maximum, type),
                  under_label(*ask.partition), maximum_key(*queue, type));
  if (ask.need[type] > queue->maximum[type]) return limit + ", which is less than one container";
  const Resources unreported = queue->unreported();
  return fmt::format(
      "{} and holds {}{}{}", limit, amount(plan, queue->used, type),
      with_more(amount(plan, queue->reserved, type), queue->reserved[type] > 0, "reserved"),
      with_more(amount(plan, unreported, type), unreported[type] > 0, on_late_nodes()));
}

}  // namespace heddle::engine
