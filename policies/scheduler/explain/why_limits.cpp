#include "policies/scheduler/explain/why_limits.h"

#include <fmt/format.h>

#include "policies/model/partition_terms.h"
#include "policies/scheduler/explain/phrases.h"
#include "policies/scheduler/ledger/late_nodes.h"
#include "policies/scheduler/limits/queue_limits.h"
#include "policies/scheduler/limits/user_limits.h"
#include "policies/shares/master_limit.h"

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

std::string maximum_key(const Cluster& cluster, const QueueAccount& queue, size_t type) {
  const Partition& partition = *queue.lane->partition;
  const Dialect dialect = cluster.plan->dialect;
  const PartitionTerms* terms =
      find_partition_terms(dialect, cluster.spec(*queue.queue), partition.label);
  // A queue with no capacity under a label has no maximum there either.
  const std::string ending =
      labelled(partition, terms != nullptr ? "maximum-capacity" : "capacity");
  const bool is_raised = dialect == Dialect::fair && terms != nullptr && terms->maximum &&
                         queue.maximum[type] > 0 && queue.maximum[type] == queue.minimum[type];
  return queue_key(cluster, *queue.queue, ending, "maxResources") +
         (is_raised ? ", and no less than its <minResources>" : "");
}

// ", with 2 GiB more reserved", or nothing.
std::string with_more(std::string_view more, bool any, std::string_view where) {
  return any ? fmt::format(", with {} more {}", more, where) : "";
}

std::string on_late_nodes() {
  return fmt::format("counted for nodes that have yet to report after a restart ({})",
                     kRecoveryWaitKey);
}

std::string user_weight_key(const Cluster& cluster, const TenantAccount& user) {
  const Tenant& tenant = *user.tenant;
  const Queue& source = source_of(cluster, *user.leaf().queue, [&](const QueueSpec& spec) {
    if (!spec.user_limit) return false;
    const auto weight = spec.user_limit->weights.find(tenant.name);
    return weight != spec.user_limit->weights.end() && weight->second == tenant.weight;
  });
  return fmt::format("{} {}",
                     queue_key(cluster, source, "user-settings." + tenant.name + ".weight", ""),
                     decimal(tenant.weight));
}

std::string factor_key(const Cluster& cluster, const Queue& leaf) {
  return fmt::format("{} {}", queue_key(cluster, leaf, "user-limit-factor", ""),
                     decimal(*cluster.spec(leaf).user_limit->factor));
}

std::string user_percent_key(const Cluster& cluster, const QueueAccount& leaf) {
  return fmt::format("{} {:g}, among {}",
                     queue_key(cluster, *leaf.queue, "minimum-user-limit-percent", ""),
                     cluster.spec(*leaf.queue).user_limit->minimum_share.to_double() * 100,
                     counted(leaf.active_users, "active user"));
}

bool has_labelled_master_share(const Cluster& cluster, const QueueAccount& leaf) {
  const auto& partitions = cluster.spec(*leaf.queue).partitions;
  const auto terms = partitions.find(leaf.lane->partition->label);
  return terms != partitions.end() && terms->second.master_share;
}

std::string master_share_key(const Cluster& cluster, const QueueAccount& leaf) {
  constexpr std::string_view kEnding = "maximum-am-resource-percent";
  const QueueSpec& spec = cluster.spec(*leaf.queue);
  std::string key =
      queue_key(cluster, *leaf.queue,
                has_labelled_master_share(cluster, leaf) ? labelled(*leaf.lane->partition, kEnding)
                                                         : std::string(kEnding),
                "maxAMShare");
  // A queue that is made on demand has no elements of its own.
  if (cluster.plan->dialect == Dialect::fair && spec.dynamic) key = "<queueMaxAMShareDefault>";
  return fmt::format("{} {}", key, decimal(master_share_of(cluster, leaf).value_or(Fraction{})));
}

// The terms of policies/shares/master_limit.h that went into the limit.
std::string master_limit_terms(const Cluster& cluster, const Demand& master,
                               const MasterRefusal& refusal) {
  const TenantAccount& user = master.bid().account->tenant();
  const bool of_user = refusal.by_user_limit;
  const QueueAccount& leaf = user.leaf();
  const std::string share = master_share_key(cluster, leaf);
  if (cluster.plan->dialect == Dialect::fair) {
    return leaf.fair_share.is_zero()
               ? share + " of what it can reach"
               : fmt::format("{} of its fair share, {}", share, amounts(cluster, leaf.fair_share));
  }
  if (!of_user && leaf.lane->partition->label.empty())
    return share + " of the room that the queue can reach";
  const Resources guarantee = guarantee_for_limits(cluster, leaf);
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    if (master.need[type] == 0 || guarantee[type] > 0 || refusal.limit[type] > 0) continue;
    // No part of nothing would do.
    const QueueAccount* source = &leaf;
    while (source->depth > 1 && source->parent_queue()->minimum[type] == 0)
      source = source->parent_queue();
    return fmt::format(
        "{} guarantees it no {}",
        queue_key(cluster, *source->queue, labelled(*master.partition, "capacity"), ""),
        cluster.plan->types.name(type));
  }
  std::string terms = fmt::format("{} of its guarantee, {}", share, amounts(cluster, guarantee));
  const std::optional<UserLimitTerms>& limit = cluster.spec(*leaf.queue).user_limit;
  if (!of_user || !limit || !limit->factor) return terms;
  terms += "; " + factor_key(cluster, *leaf.queue);
  if (leaf.active_users > 1 && limit->minimum_share < Fraction::whole(1))
    terms += "; " + user_percent_key(cluster, leaf);
  if (user.tenant->weight < Fraction::whole(1)) terms += "; " + user_weight_key(cluster, user);
  return terms;
}

}  // namespace

std::string describe_turnstile(const Cluster& cluster, const Application& application) {
  const Turnstile& turnstile = *application.turnstile;
  const Queue* queue = application.leaf;
  while (queue != nullptr && &queue->turnstile != &turnstile) queue = queue->parent;
  const std::string& user = application.spec.user;
  const bool has_own = cluster.plan->user_max_running_applications.contains(user);
  std::string key;
  if (queue != nullptr) {
    key = queue_key(cluster, *queue, "max-parallel-apps", "maxRunningApps");
  } else if (cluster.plan->dialect == Dialect::capacity) {
    key =
        fmt::format("yarn.scheduler.capacity.user.{}max-parallel-apps", has_own ? user + '.' : "");
  } else {
    key = has_own ? "<maxRunningApps> of user " + user : "<userMaxAppsDefault>";
  }
  return fmt::format("{} may run {} at once ({}) and runs {}",
                     queue != nullptr ? cluster.spec(*queue).path : "User " + user,
                     counted(*turnstile.limit, "application"), key, turnstile.running);
}

std::optional<Fraction> master_share_of(const Cluster& cluster, const QueueAccount& leaf) {
  return master_share_in(cluster.spec(*leaf.queue), leaf.lane->partition->label);
}

std::string describe_master_limit(const Cluster& cluster, const Demand& master,
                                  const MasterRefusal& refusal) {
  const TenantAccount& user = master.bid().account->tenant();
  const QueueAccount& queue = refusal.crowded != nullptr ? *refusal.crowded : user.leaf();
  const std::string& path = cluster.spec(*queue.queue).path;
  const std::string limit =
      amounts(cluster, refusal.limit, master.need) + under_label(*master.partition);
  const Resources& running = refusal.by_user_limit ? user.masters : queue.masters;
  const std::string held =
      amounts(cluster, running) + with_more(amounts(cluster, refusal.held - running),
                                            refusal.held != running,
                                            "promised to masters that wait for room");
  if (refusal.crowded != nullptr) {
    return fmt::format("All masters in {} may hold {}, so that tasks have room, and they hold {}",
                       queue.parent != nullptr ? path : "the cluster", limit, held);
  }
  return fmt::format("{} lets {} hold {} ({}) and they hold {}", path,
                     refusal.by_user_limit ? "the masters of user " + user.tenant->name : "masters",
                     limit, master_limit_terms(cluster, master, refusal), held);
}

std::string describe_end_of_crowding(const Cluster& cluster, const Demand& master,
                                     const MasterRefusal& refusal, Time now) {
  const QueueAccount& leaf = master.bid().account->leaf();
  const size_t type = first_lacking(master.need * master.ask.count, refusal.limit - refusal.held);
  const QueueAccount& setter = setter_of_maximum(*refusal.crowded, type);
  std::string text = "It needs an application to end, or ";
  if (refusal.until) {
    text = fmt::format(
        "One more joins them each minute while no task needs the room, the next in {}. To start "
        "sooner it needs an application to end, or ",
        time_left(*refusal.until, now));
  }
  text += setter.maximum[type] < master.partition->size[type]
              ? fmt::format("a higher maximum ({})", maximum_key(cluster, setter, type))
              : "more nodes";
  const std::optional<Fraction> share = master_share_of(cluster, leaf);
  if (!cluster.plan->has_queue_file) {
    text += ", or a queue file with a share for masters near 1 (maximum-am-resource-percent)";
  } else if (share && *share < Fraction::whole(1)) {
    text += fmt::format(", or a share for masters nearer 1 ({})", master_share_key(cluster, leaf));
  }
  return text + '.';
}

std::string describe_user_limit(const Cluster& cluster, const TenantAccount& user,
                                const Resources& holding) {
  const QueueAccount& leaf = user.leaf();
  const Resources unreported = unreported_of(user);
  const UserLimit limit = user_limit(cluster, user, holding + unreported);
  const bool is_light = user.tenant->weight < Fraction::whole(1);
  std::vector<std::string> terms;
  if (limit.cause == UserLimit::Cause::factor) {
    terms.push_back(fmt::format("{} times its guarantee, {}", factor_key(cluster, *leaf.queue),
                                amounts(cluster, guarantee_for_limits(cluster, leaf))));
  } else if (limit.cause == UserLimit::Cause::other_users) {
    if (!is_light || cluster.spec(*leaf.queue).user_limit->minimum_share < Fraction::whole(1))
      terms.push_back(user_percent_key(cluster, leaf));
  } else if (!is_light) {
    const size_t type = leaf.lane->partition->measure.dominant_type(holding);
    const QueueAccount& setter = setter_of_maximum(leaf, type);
    terms.push_back(setter.parent != nullptr ? maximum_key(cluster, setter, type)
                                             : "all that the nodes have");
  }
  if (user.tenant->weight != Fraction::whole(1)) terms.push_back(user_weight_key(cluster, user));
  return fmt::format(
      "{} lets user {} hold {}{} ({}) and the user holds {}{}{}", cluster.spec(*leaf.queue).path,
      user.tenant->name, amounts(cluster, limit.amount), under_label(*user.lane->partition),
      fmt::join(terms, "; "), amounts(cluster, user.used),
      with_more(amounts(cluster, holding - user.used), holding != user.used, "reserved"),
      with_more(amounts(cluster, unreported), !unreported.is_zero(), on_late_nodes()));
}

std::vector<BindingMaximum> binding_maximums(const Demand& demand) {
  std::vector<BindingMaximum> maximums;
  const Resources& need = demand.need;
  const Lane& lane = demand.bid().lane();
  // What is reserved for this very ask is not in its way.
  const bool is_reserved = demand.ask.count == std::ssize(demand.reservations);
  const QueueAccount* queue = is_reserved ? refusing_queue(*demand.reservations.front())
                                          : refusing_queue(demand.bid().account->leaf(), need);
  while (queue != nullptr) {
    size_t type = first_lacking(need, queue->maximum);
    if (type == kMaxResourceTypes || queue->ceiling[type] == kUnlimited)
      type = first_lacking(need, queue->room());
    queue = &setter_of_maximum(*queue, type);
    maximums.push_back({queue, type});
    if (queue->parent == nullptr) return maximums;
    queue = is_reserved ? nullptr : refusing_queue(*queue->parent_queue(), need);
  }
  // The FairScheduler's root can have a maximum, too.
  const size_t type = first_lacking(need, lane.root->maximum - lane.root->used);
  if (type < kMaxResourceTypes && lane.root->maximum[type] < lane.partition->size[type])
    maximums.push_back({lane.root, type});
  return maximums;
}

std::string describe_maximum(const Cluster& cluster, const Demand& demand,
                             const BindingMaximum& maximum) {
  const auto& [queue, type] = maximum;
  const std::string limit =
      fmt::format("{} may hold {}{} ({})", cluster.spec(*queue->queue).path,
                  amount(cluster, queue->maximum, type), under_label(*demand.partition),
                  maximum_key(cluster, *queue, type));
  if (demand.need[type] > queue->maximum[type]) return limit + ", which is less than one container";
  const Resources unreported = unreported_of(*queue);
  return fmt::format(
      "{} and holds {}{}{}", limit, amount(cluster, queue->used, type),
      with_more(amount(cluster, queue->reserved, type), queue->reserved[type] > 0, "reserved"),
      with_more(amount(cluster, unreported, type), unreported[type] > 0, on_late_nodes()));
}

}  // namespace heddle::engine
