#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "actors/gateway/yarn_reports.h"
#include "actors/gateway/yarn_rest/scheduler_json.h"
#include "policies/admission/admission.h"
#include "policies/shares/capacity.h"

namespace heddle {
namespace {

const char* capacity_policy_name(Ordering ordering) {
  if (ordering == Ordering::fifo) return "fifo";
  if (ordering == Ordering::priority_utilization) return "priority-utilization";
  return ordering == Ordering::utilization ? "utilization" : "fair";
}

std::string acl_text(const AccessList& list) {
  if (list.everyone) return "*";
  return absl::StrJoin(list.users, ",") + " " + absl::StrJoin(list.groups, ",");
}

int64_t seconds_or_none(std::optional<Duration> span) {
  return span ? std::chrono::duration_cast<std::chrono::seconds>(*span).count() : -1;
}

// "50.0%", "2.0w" or "4096.0", as Java prints them.
std::string portion_text(const Portion& portion) {
  if (portion.unit == Portion::Unit::absolute) return fmt::format("{}.0", portion.amount);
  const bool weight = portion.unit == Portion::Unit::weight;
  const Fraction number{portion.share.billionths * (weight ? 1 : 100)};
  const bool whole = number.billionths % Fraction::kOne == 0;
  return fmt::format("{}{}{}", number.to_double(), whole ? ".0" : "", weight ? "w" : "%");
}

Resources absolute_amounts(const PortionVector& portions) {
  Resources amounts;
  for (size_t type = 0; type < kMaxResourceTypes; ++type) amounts[type] = portions[type].amount;
  return amounts;
}

class CapacityJson {
 public:
  CapacityJson(JsonWriter& json, const hadoop::LiveQueues& queues, wire::Overview::Reader overview,
               const std::optional<Resources>& largest_node)
      : json_(json), queues_(queues), largest_node_(largest_node) {
    PartitionSizes sizes;
    for (const auto partition : queues.report(0).getPartitions()) {
      const std::string label = partition.getLabel();
      sizes[label] = queues.dense(partition.getMaximum());
      shares_[label] = compute_guaranteed_shares(plan_, tree_, label, sizes[label]);
    }
    caps_ = compute_application_caps(plan_, tree_, sizes);
    for (const auto use : overview.getUsers()) users_[view(use.getQueue())].push_back(use);
  }

  void write(size_t queue) {
    const QueueSpec& spec = tree_[queue];
    if (queue == 0) json_.text("type", "capacityScheduler");
    if (spec.leaf) json_.text("type", "capacitySchedulerLeafQueueInfo");
    write_terms(spec);
    write_percentages(queue, queues_.partition(queue));
    if (queue == 0) write_vector(terms_of(spec, "").minimum);
    write_use(queue);
    write_partitions(queue);
    if (spec.leaf) return write_leaf(queue);
    write_child_queues(json_, "queues", spec, *this);
  }

 private:
  using Partition = wire::PartitionReport::Reader;

  static const PartitionTerms& terms_of(const QueueSpec& spec, std::string_view label) {
    static const PartitionTerms kNone;
    const auto found = spec.partitions.find(label);
    return found == spec.partitions.end() ? kNone : found->second;
  }

  void resources(std::string_view key, const Resources& amounts) {
    write_resources(json_, key, amounts, plan_.types);
  }
  void resources(std::string_view key, Amounts amounts) { resources(key, queues_.dense(amounts)); }

  void write_terms(const QueueSpec& spec) {
    const Portion::Unit unit = terms_of(spec, "").minimum[kMemory].unit;
    const bool absolute = unit == Portion::Unit::absolute;
    const bool legacy_templates = spec.templates && spec.templates->first_come;
    const auto& made_by = tree_[spec.parent.value_or(0)].templates;
    const char* dynamic = made_by && made_by->first_come ? "dynamicLegacy" : "dynamicFlexible";
    json_.text("queueName", spec.name()).text("queuePath", spec.path);
    json_.text("queueType", spec.leaf ? "leaf" : "parent").flag("isAbsoluteResource", absolute);
    json_.text("mode", absolute                        ? "absolute"
                       : unit == Portion::Unit::weight ? "weight"
                                                       : "percentage");
    json_.text("creationMethod", spec.dynamic ? dynamic : "static");
    json_.text("autoCreationEligibility", !spec.templates    ? "off"
                                          : legacy_templates ? "legacy"
                                                             : "flexible");
    json_.flag("autoCreateChildQueueEnabled", legacy_templates)
        .flag("hideReservationQueues", false);
    json_.integer("maxParallelApps", hadoop::limit_or_none(spec.max_running_applications));
    json_.integer("queuePriority", spec.priority);
    json_.text("orderingPolicyInfo", capacity_policy_name(spec.ordering));
    resources("maximumAllocation", maximum_request(plan_, spec, largest_node_));
    json_.array("nodeLabels");
    for (const auto& label : spec.accessible_labels.value_or(std::vector<std::string>{"*"})) {
      json_.text("", label);
    }
    json_.end();
    if (!spec.default_label.empty()) json_.text("defaultNodeLabelExpression", spec.default_label);
    json_.object("queueAcls").array("queueAcl");
    for (const auto& [type, list] : {std::pair{"ADMINISTER_QUEUE", &spec.admission.administrators},
                                     {"SUBMIT_APP", &spec.admission.submitters}}) {
      json_.object().text("accessType", type).text("accessControlList", acl_text(*list)).end();
    }
    json_.end().end();
  }

  // A configured percentage is given as it is, and any other from what it comes to.
  void write_percentages(size_t queue, Partition partition) {
    const std::string label = partition.getLabel();
    const PartitionTerms& terms = terms_of(tree_[queue], label);
    const size_t parent = tree_[queue].parent.value_or(0);
    const auto part = [&](Amounts some, Amounts whole) {
      return 100 * queues_.part_of(queues_.dense(some), queues_.dense(whole));
    };
    const auto share = [&](size_t of) {
      return shares_.contains(label) ? shares_[label][of] : Fraction();
    };
    const auto configured = [](const Portion& portion, double otherwise) {
      return portion.unit == Portion::Unit::of_parent ? 100 * portion.share.to_double() : otherwise;
    };
    const double of_parent = percent_of(share(queue).billionths, share(parent).billionths);
    const Amounts size = queues_.partition(0, label).getMaximum();
    const double most = part(partition.getMaximum(), queues_.partition(parent, label).getMaximum());
    json_.decimal("capacity", configured(terms.minimum[kMemory], of_parent));
    json_.decimal("maxCapacity", terms.maximum ? configured((*terms.maximum)[kMemory], most) : 100);
    json_.decimal("usedCapacity", part(partition.getUsed(), partition.getMinimum()));
    json_.decimal("absoluteCapacity", 100 * share(queue).to_double());
    json_.decimal("absoluteMaxCapacity", part(partition.getMaximum(), size));
    json_.decimal("absoluteUsedCapacity", part(partition.getUsed(), size));
    const bool weighted = terms.minimum[kMemory].unit == Portion::Unit::weight;
    json_.decimal("weight", weighted ? terms.minimum[kMemory].share.to_double() : -1);
    json_.decimal("normalizedWeight", weighted ? of_parent / 100 : 0);
  }

  void write_vector(const PortionVector& portions) {
    std::vector<std::string> entries;
    json_.object("queueCapacityVectorInfo").array("capacityVectorEntries");
    for (size_t type = 0; type < plan_.types.size(); ++type) {
      const std::string value = portion_text(portions[type]);
      json_.object()
          .text("resourceName", plan_.types.name(type))
          .text("resourceValue", value)
          .end();
      entries.push_back(plan_.types.name(type) + "=" + value);
    }
    json_.end().text("configuredCapacityVector", "[" + absl::StrJoin(entries, ",") + "]").end();
  }

  void write_use(size_t queue) {
    const auto report = queues_.report(queue);
    const Partition figures = queues_.partition(queue);
    json_.text("state", hadoop::yarn_name(report.getState()));
    json_.integer("numApplications",
                  report.getRunningApplications() + report.getWaitingApplications());
    json_.integer("allocatedContainers", figures.getContainers());
    json_.integer("pendingContainers", figures.getPendingContainers());
    resources("resourcesUsed", figures.getUsed());
    resources("minEffectiveCapacity", figures.getMinimum());
    resources("maxEffectiveCapacity", figures.getMaximum());
  }

  void write_partitions(size_t queue) {
    const QueueSpec& spec = tree_[queue];
    json_.object("capacities").array("queueCapacitiesByPartition");
    for (const Partition partition : queues_.report(queue).getPartitions()) {
      const PartitionTerms& terms = terms_of(spec, view(partition.getLabel()));
      const auto masters = terms.master_share ? terms.master_share : spec.master_share;
      json_.object().text("partitionName", view(partition.getLabel()));
      write_vector(terms.minimum);
      write_percentages(queue, partition);
      json_.decimal("maxAMLimitPercentage",
                    spec.leaf ? 100 * masters.value_or(kWhole).to_double() : 0);
      resources("configuredMinResource", absolute_amounts(terms.minimum));
      resources("configuredMaxResource", absolute_amounts(terms.maximum.value_or(PortionVector())));
      resources("effectiveMinResource", partition.getMinimum());
      resources("effectiveMaxResource", partition.getMaximum());
      json_.end();
    }
    json_.end().end().object("resources").array("resourceUsagesByPartition");
    for (const Partition partition : queues_.report(queue).getPartitions()) {
      json_.object().text("partitionName", view(partition.getLabel()));
      resources("used", partition.getUsed());
      resources("reserved", partition.getReserved());
      resources("pending", partition.getPending());
      if (spec.leaf) resources("amUsed", partition.getMasters());
      if (spec.leaf) resources("amLimit", master_limit(partition));
      json_.end();
    }
    json_.end().end();
  }

  static Amounts master_limit(Partition partition) {
    return partition.hasMasterLimit() ? partition.getMasterLimit() : partition.getMaximum();
  }

  void write_leaf(size_t queue) {
    const QueueSpec& spec = tree_[queue];
    const auto report = queues_.report(queue);
    const UserLimitTerms user_limit = spec.user_limit.value_or(UserLimitTerms());
    int64_t containers = 0;
    for (const Partition partition : report.getPartitions())
      containers += partition.getContainers();
    json_.integer("numActiveApplications", report.getRunningApplications());
    json_.integer("numPendingApplications", report.getWaitingApplications());
    json_.integer("numContainers", containers).integer("maxApplications", caps_[queue].queue);
    json_.integer("maxApplicationsPerUser", caps_[queue].user);
    json_.decimal("userLimit", 100 * user_limit.minimum_share.to_double());
    json_.decimal("userLimitFactor", user_limit.factor ? user_limit.factor->to_double() : -1);
    json_.decimal("configuredMaxAMResourceLimit", spec.master_share.value_or(kWhole).to_double());
    resources("AMResourceLimit", master_limit(queues_.partition(queue)));
    resources("usedAMResource", queues_.partition(queue).getMasters());
    const bool preemptable = plan_.preemption.enabled && spec.preemption.preemptable;
    json_.flag("preemptionDisabled", !preemptable).flag("isAutoCreatedLeafQueue", spec.dynamic);
    json_.flag("intraQueuePreemptionDisabled", !preemptable || !plan_.preemption.within_queues ||
                                                   !spec.preemption.preemptable_within);
    json_.integer("defaultPriority", spec.admission.default_priority);
    json_.integer("maxApplicationLifetime", seconds_or_none(spec.admission.maximum_lifetime));
    json_.integer("defaultApplicationLifetime", seconds_or_none(spec.admission.default_lifetime));
    write_users(spec, user_limit);
  }

  void write_users(const QueueSpec& spec, const UserLimitTerms& limit) {
    json_.object("users").array("user");
    for (const auto use : users_[spec.path]) {
      const auto weight = limit.weights.find(view(use.getUser()));
      json_.object().text("username", view(use.getUser()));
      resources("resourcesUsed", use.getHeld());
      json_.integer("numActiveApplications", use.getActiveApplications());
      json_.integer("numPendingApplications", use.getPendingApplications());
      json_.decimal("userWeight", weight == limit.weights.end() ? 1 : weight->second.to_double());
      json_.end();
    }
    json_.end().end();
  }

  static constexpr Fraction kWhole = Fraction::whole(1);

  JsonWriter& json_;
  const hadoop::LiveQueues& queues_;
  const QueuePlan& plan_ = queues_.plan();
  const QueueTree& tree_ = queues_.tree();
  const std::optional<Resources> largest_node_;
  std::map<std::string, std::vector<Fraction>> shares_;  // By label, then position in the tree.
  std::vector<ApplicationCaps> caps_;
  std::map<std::string_view, std::vector<wire::UserUse::Reader>> users_;  // By queue.
};

}  // namespace

void write_capacity_scheduler(JsonWriter& json, const hadoop::LiveQueues& queues,
                              wire::Overview::Reader overview,
                              const std::optional<Resources>& largest_node) {
  CapacityJson(json, queues, overview, largest_node).write(0);
}

}  // namespace heddle
