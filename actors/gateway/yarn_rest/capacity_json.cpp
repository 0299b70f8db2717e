#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "actors/gateway/live_queues.h"
#include "actors/gateway/reports/report_fields.h"
#include "actors/gateway/yarn_rest/rest_values.h"
#include "actors/gateway/yarn_rest/scheduler_json.h"
#include "actors/net/http/json_writer.h"
#include "messages/message.h"
#include "policies/admission/application_caps.h"
#include "policies/admission/container_requests.h"
#include "policies/shares/master_limit.h"
#include "policies/shares/user_weights.h"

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
      sizes[partition.getLabel()] = queues.dense(partition.getMaximum());
    }
    caps_ = compute_application_caps(plan_, tree_, sizes);
    for (const auto use : overview.getUsers()) users_[view(use.getQueue())].push_back(use);
  }

  void write(size_t queue) {
    const QueueSpec& spec = tree_[queue];
    if (queue == 0) json_.text("type", "capacityScheduler");
    if (spec.leaf) json_.text("type", "capacitySchedulerLeafQueueInfo");
    write_settings(spec);
    write_percentages(queues_.percentages(queue));
    if (queue == 0) write_vector(settings_of(spec, "").minimum);
    write_use(queue);
    write_partitions(queue);
    if (spec.leaf) return write_leaf(queue);
    write_child_queues(json_, "queues", spec, *this);
  }

 private:
  using Partition = wire::PartitionReport::Reader;

  static const PartitionSettings& settings_of(const QueueSpec& spec, std::string_view label) {
    static const PartitionSettings kNone;
    const auto found = spec.partitions.find(label);
    return found == spec.partitions.end() ? kNone : found->second;
  }

  void resources(std::string_view key, const Resources& amounts) {
    write_resources(json_, key, amounts, plan_.types);
  }
  void resources(std::string_view key, Amounts amounts) { resources(key, queues_.dense(amounts)); }

  void write_settings(const QueueSpec& spec) {
    const Portion::Unit unit = settings_of(spec, "").minimum[kMemory].unit;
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

  void write_percentages(const QueuePercentages& percentages) {
    json_.decimal("capacity", 100 * percentages.capacity);
    json_.decimal("maxCapacity", 100 * percentages.maximum);
    json_.decimal("usedCapacity", 100 * percentages.used);
    json_.decimal("absoluteCapacity", 100 * percentages.absolute_capacity);
    json_.decimal("absoluteMaxCapacity", 100 * percentages.absolute_maximum);
    json_.decimal("absoluteUsedCapacity", 100 * percentages.absolute_used);
    json_.decimal("weight", percentages.weight.value_or(-1));
    json_.decimal("normalizedWeight", percentages.weight ? percentages.capacity : 0);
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
    json_.text("state", state_name(report.getState()));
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
      const PartitionSettings& settings = settings_of(spec, view(partition.getLabel()));
      const auto masters = master_share_in(spec, view(partition.getLabel()));
      json_.object().text("partitionName", view(partition.getLabel()));
      write_vector(settings.minimum);
      write_percentages(queues_.percentages(queue, partition.getLabel()));
      json_.decimal("maxAMLimitPercentage",
                    spec.leaf ? 100 * masters.value_or(kWhole).to_double() : 0);
      resources("configuredMinResource", absolute_amounts(settings.minimum));
      resources("configuredMaxResource",
                absolute_amounts(settings.maximum.value_or(PortionVector())));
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
    const UserLimitSettings user_limit = spec.user_limit.value_or(UserLimitSettings());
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
    json_.flag("preemptionDisabled", !queues_.is_preemptable(queue));
    json_.flag("isAutoCreatedLeafQueue", spec.dynamic);
    json_.flag("intraQueuePreemptionDisabled", !queues_.is_preemptable_within(queue));
    json_.integer("defaultPriority", spec.admission.default_priority);
    json_.integer("maxApplicationLifetime", seconds_or_none(spec.admission.maximum_lifetime));
    json_.integer("defaultApplicationLifetime", seconds_or_none(spec.admission.default_lifetime));
    write_users(queue);
  }

  void write_users(size_t queue) {
    json_.object("users").array("user");
    for (const auto use : users_[tree_[queue].path]) {
      json_.object().text("username", view(use.getUser()));
      resources("resourcesUsed", use.getHeld());
      json_.integer("numActiveApplications", use.getActiveApplications());
      json_.integer("numPendingApplications", use.getPendingApplications());
      json_.decimal("userWeight", user_weight(tree_, queue, view(use.getUser())).to_double());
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
