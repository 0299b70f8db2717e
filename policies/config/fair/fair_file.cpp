#include "policies/config/fair/fair_file.h"

#include <fmt/core.h>

#include <utility>

#include "policies/config/fair/fair_elements.h"
#include "policies/config/keys/fair_keys.h"
#include "policies/config/site/access_lists.h"
#include "policies/config/site/plan_settings.h"
#include "policies/model/dynamic_queues.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr Portion kWholeCluster{.unit = Portion::Unit::of_cluster, .share = Fraction::whole(1)};
// YARN removes empty automatic queues each time that it looks at the allocation file.
constexpr Duration kFairIdleExpiry = std::chrono::seconds(10);

// A queue's element, and one at the top of the file that sets its default. The later one wins.
constexpr std::pair<std::string_view, std::string_view> kElementsAndDefaults[] = {
    {keys::kMaxResourcesElement, keys::kDefaultMaxResourcesElement},
    {keys::kMaxRunningAppsElement, keys::kDefaultMaxAppsElement},
    {keys::kMaxMasterShareElement, keys::kDefaultMasterShareElement},
    {keys::kMinShareTimeoutElement, keys::kDefaultMinShareTimeoutElement},
    {keys::kFairShareTimeoutElement, keys::kFairShareTimeoutElement},
    {keys::kFairShareTimeoutElement, keys::kDefaultFairShareTimeoutElement},
    {keys::kFairShareThresholdElement, keys::kDefaultFairShareThresholdElement},
    {keys::kSchedulingPolicyElement, keys::kDefaultPolicyElement}};

using Declarations = std::vector<const XmlElement*>;

std::string declared_name(const XmlElement& element) {
  return std::string(trimmed(element.attribute("name").value_or("")));
}

class AllocationReader {
 public:
  AllocationReader(Settings& settings, QueuePlan& plan)
      : settings_(settings), findings_(settings.findings()), plan_(plan) {}

  void read(const XmlElement& allocations) {
    FairElements top({&allocations}, findings_);
    read_defaults(top);
    read_users(top);
    plan_.admission.mappings = read_placement_policy(settings_, top.last("queuePlacementPolicy"));
    plan_.admission.mappings_override = true;
    Declarations roots;
    Declarations others;
    for (const XmlElement* queue : top.all("queue")) {
      (lower_case(declared_name(*queue)) == "root" ? roots : others).push_back(queue);
    }
    if (!roots.empty() && !others.empty()) {
      findings_.error(others.front()->place,
                      "this <queue> stands beside <queue name=\"root\">; move it inside");
    }
    top.warn_of_the_rest("at the top of the file");
    add_queue("root", std::nullopt, roots);
    add_children(0, others);
    check_placement_targets(top.last("queuePlacementPolicy"));
  }

 private:
  void read_defaults(FairElements& top) {
    defaults_.partitions[""].maximum = read_maximum(top, keys::kDefaultMaxResourcesElement);
    defaults_.max_running_applications = top.get_if_set(keys::kDefaultMaxAppsElement);
    defaults_.master_share = keys::kDefaultMasterShareElement.default_value();
    read_master_share(top, keys::kDefaultMasterShareElement, defaults_);
    defaults_.ordering = top.policy(keys::kDefaultPolicyElement).value();
    if (defaults_.ordering == Ordering::fifo) {
      top.warn(keys::kDefaultPolicyElement, ", which applies only to leaves; parents use fair");
    }
    QueuePreemptionSettings& configured = defaults_.preemption;
    configured.minimum_share_timeout = top.get_if_set(keys::kDefaultMinShareTimeoutElement);
    configured.fair_share_timeout = top.get_if_set(keys::kFairShareTimeoutElement);
    if (const auto timeout = top.get_if_set(keys::kDefaultFairShareTimeoutElement))
      configured.fair_share_timeout = timeout;
    configured.fair_share_threshold = keys::kDefaultFairShareThresholdElement.default_value();
    read_threshold(top, keys::kDefaultFairShareThresholdElement, configured);
    for (const auto& [own, by_default] : kElementsAndDefaults) {
      if (top.last(by_default) != nullptr)
        defaults_.origins[std::string(own)] = fmt::format("<{}>", by_default);
    }
  }

  // Only a target with no variable can be judged now.
  void check_placement_targets(const XmlElement* policy) {
    if (policy == nullptr) return;
    for (const MappingRule& rule : plan_.admission.mappings) {
      if (rule.target.empty() || rule.target.find('%') != std::string::npos) continue;
      const std::string path = full_queue_path(plan_, plan_.tree, rule.target);
      const auto found = plan_.tree.find(path);
      std::optional<std::string> fault = found ? std::nullopt : creation_obstacle(plan_.tree, path);
      if (found && !plan_.tree[*found].leaf) fault = "it is a parent";
      if (!found && !rule.create) fault = "it is not declared, and the rule does not create it";
      if (!fault) continue;
      findings_.warn(
          policy->place,
          fmt::format("<rule name=\"default\"> can place nothing in {}: {}", path, *fault));
    }
  }

  void check_attributes(const XmlElement& queue) {
    for (const auto& [name, value] : queue.attributes) {
      const std::string word = lower_case(trimmed(value));
      if (name == "name" || (name == "type" && (word == "parent" || word == "leaf"))) continue;
      findings_.warn(queue.place,
                     fmt::format("{}={} has no effect on <{}>, which takes only a name and "
                                 "type=\"parent\"; its settings are elements",
                                 name, in_quotes(value), queue.name));
    }
  }

  void read_users(FairElements& top) {
    plan_.default_user_max_running_applications = top.get_if_set(keys::kDefaultUserMaxAppsElement);
    for (const XmlElement* user : top.all("user")) {
      FairElements elements({user}, findings_);
      const std::string name = declared_name(*user);
      if (name.empty()) findings_.error(user->place, "<user> needs a name attribute");
      if (const auto fault = unmatchable_name(name))
        findings_.warn(user->place, "<user> takes one user's name" + *fault);
      if (const auto most = elements.get_if_set(keys::kMaxRunningAppsElement))
        plan_.user_max_running_applications[name] = *most;
      elements.warn_of_the_rest("inside <user>");
    }
  }

  // What a queue is like before its own elements are read.
  QueueSpec inherited(std::string path, const QueueSpec* parent, bool leaf) {
    QueueSpec queue = defaults_;
    queue.path = std::move(path);
    queue.leaf = leaf;
    if (!leaf) queue.master_share.reset();
    if (!leaf && queue.ordering == Ordering::fifo) queue.ordering = Ordering::fair;
    if (parent == nullptr) {
      queue.admission.submitters = queue.admission.administrators = {.everyone = true};
    } else {
      queue.preemption = parent->preemption;
      queue.takes_opportunistic = parent->takes_opportunistic;
      queue.admission.maximum_allocation = parent->admission.maximum_allocation;
    }
    return queue;
  }

  void add_queue(const std::string& path, std::optional<size_t> parent,
                 const Declarations& declarations) {
    FairElements elements(declarations, findings_);
    const Declarations children = elements.all("queue");
    for (const XmlElement* declaration : declarations) check_attributes(*declaration);
    const bool marked_parent = std::ranges::any_of(declarations, [](const XmlElement* element) {
      return lower_case(trimmed(element->attribute("type").value_or(""))) == "parent";
    });
    QueueSpec queue = inherited(path, parent ? &plan_.tree[*parent] : nullptr,
                                parent && children.empty() && !marked_parent);
    queue.parent = parent;
    read_shares(elements, queue);
    read_limits(elements, queue);
    read_preemption(elements, queue);
    for (const auto& [own, by_default] : kElementsAndDefaults) {
      const bool applies = queue.leaf || own != keys::kMaxMasterShareElement.name;
      if (applies && elements.last(own) != nullptr) queue.origins.erase(std::string(own));
    }
    if (!queue.leaf)
      queue.templates =
          templates_under(queue, read_maximum(elements, keys::kMaxChildResourcesElement));
    elements.warn_of_the_rest(
        fmt::format("inside the {} {}", queue.leaf ? "leaf" : "parent", path));
    add_children(plan_.tree.add(std::move(queue)), children);
  }

  void add_children(size_t parent, const Declarations& children) {
    queues_ += children.size();
    if (!children.empty() && queues_ > kMaxQueues) {
      return findings_.error(
          children.back()->place,
          fmt::format("with this <queue> there are more than {} queues", kMaxQueues));
    }
    std::map<std::string, Declarations> by_name;
    for (const XmlElement* child : children) by_name[declared_name(*child)].push_back(child);
    for (const XmlElement* child : children) {
      const std::string name = declared_name(*child);
      const std::string path = plan_.tree[parent].path + '.' + name;
      if (const auto fault = queue_name_fault(name)) {
        findings_.error(child->place, fmt::format("<{}> is wrong: {}", child->name, *fault));
      } else if (by_name[name].front() != child) {
        findings_.warn(child->place, fmt::format("<{}> declares {} again; the two are merged",
                                                 child->name, path));
      } else if (static_cast<size_t>(std::ranges::count(path, '.')) > kMaxQueueDepth) {
        findings_.error(child->place,
                        fmt::format("a <queue> can be nested only {} deep", kMaxQueueDepth));
      } else {
        add_queue(path, parent, by_name[name]);
      }
    }
  }

  std::shared_ptr<const QueueTemplates> templates_under(
      const QueueSpec& parent, const std::optional<PortionVector>& maximum) {
    auto templates = std::make_shared<QueueTemplates>();
    templates->repeats = true;
    for (const bool leaf : {true, false}) {
      QueueSpec& queue = (leaf ? templates->leaves : templates->parents)["*"] =
          inherited(parent.path + ".*", &parent, leaf);
      queue.dynamic = true;
      queue.idle_expiry = kFairIdleExpiry;
      if (!maximum) continue;
      queue.partitions[""].maximum = maximum;
      queue.origins[std::string(keys::kMaxResourcesElement)] =
          fmt::format("<{}> of {}", keys::kMaxChildResourcesElement, parent.path);
      if (!leaf) queue.templates = templates_under(queue, std::nullopt);
    }
    return templates;
  }

  std::optional<PortionVector> read_maximum(FairElements& elements, std::string_view name) {
    const auto maximum = elements.resources(name, plan_.types, kWholeCluster);
    if (!maximum || elements.last(name)->text.find('=') != std::string::npos) return maximum;
    if (plan_.types.size() > 2 && (*maximum)[2] == Portion{}) {
      elements.warn(name,
                    fmt::format(", a spelling that allows no {}; write memory-mb=..., vcores=...",
                                plan_.types.name(2)));
    }
    return maximum;
  }

  std::optional<PortionVector> read_amounts(FairElements& elements, std::string_view name,
                                            int64_t unnamed) {
    const auto portions = elements.resources(name, plan_.types, {.amount = unnamed});
    if (!portions ||
        std::ranges::count(*portions, Portion::Unit::of_cluster, &Portion::unit) == 0) {
      return portions;
    }
    elements.warn(name, ", but a percentage has no effect here");
    return std::nullopt;
  }

  void read_shares(FairElements& elements, QueueSpec& queue) {
    PartitionSettings& configured = queue.partitions[""];
    configured.minimum =
        read_amounts(elements, keys::kMinResourcesElement, 0).value_or(PortionVector{});
    if (const auto maximum = read_maximum(elements, keys::kMaxResourcesElement))
      configured.maximum = maximum;
    for (size_t type = 0; configured.maximum && type < plan_.types.size(); ++type) {
      const Portion& most = (*configured.maximum)[type];
      if (most.unit != Portion::Unit::absolute || configured.minimum[type].amount <= most.amount)
        continue;
      elements.warn(keys::kMinResourcesElement,
                    fmt::format(", above the queue's maximum of {}={}, which is raised to it",
                                plan_.types.name(type), most.amount));
    }
    const Fraction weight = elements.get(keys::kWeightElement);
    if (weight < Fraction{}) elements.warn(keys::kWeightElement, ", and counts as 0");
    if (const double most = keys::kWeightElement.range.most; weight.to_double() > most) {
      elements.error(keys::kWeightElement, fmt::format(", and must be at most {}", most));
    }
    queue.weight = std::max(weight, Fraction{});
    const auto policy = elements.policy(keys::kSchedulingPolicyElement);
    if (policy == Ordering::fifo && !queue.leaf) {
      elements.warn(keys::kSchedulingPolicyElement, ", which has no effect on a parent");
    } else if (policy) {
      queue.ordering = *policy;
    }
    if (policy == Ordering::drf && queue.parent &&
        plan_.tree[*queue.parent].ordering != Ordering::drf) {
      elements.warn(keys::kSchedulingPolicyElement,
                    ", but the parent's policy is fair, which divides only memory");
    }
  }

  void read_limits(FairElements& elements, QueueSpec& queue) {
    if (const auto most = elements.get_if_set(keys::kMaxRunningAppsElement))
      queue.max_running_applications = most;
    if (queue.leaf) read_master_share(elements, keys::kMaxMasterShareElement, queue);
    QueueAdmissionSettings& configured = queue.admission;
    for (const auto& [name, list] :
         {std::pair(keys::kSubmitAclElement.name, &configured.submitters),
          {keys::kAdministerAclElement.name, &configured.administrators}}) {
      const XmlElement* element = elements.last(name);
      if (element == nullptr) continue;
      *list = AccessList::parse(element->text);
      if (const auto pitfall = access_list_pitfall(element->text)) elements.warn(name, *pitfall);
    }
    if (queue.parent && !configured.submitters.everyone &&
        elements.last(keys::kSubmitAclElement) != nullptr) {
      const QueueAdmissionSettings& root = plan_.tree[0].admission;
      if ((root.submitters.everyone || root.administrators.everyone) &&
          !std::exchange(warned_of_open_root_, true)) {
        elements.warn(keys::kSubmitAclElement,
                      fmt::format(", which keeps no one out while the root's {} or {} is *; set "
                                  "both to a single space",
                                  keys::kSubmitAclElement, keys::kAdministerAclElement));
      }
    }
    const auto largest = read_amounts(elements, keys::kMaxContainerElement, kMaxAmount);
    if (!largest) return;
    configured.maximum_allocation = plan_.maximum_allocation;
    for (size_t type = 0; type < plan_.types.size(); ++type) {
      int64_t& most = (*configured.maximum_allocation)[type];
      most = std::min(most, (*largest)[type].amount);
    }
  }

  void read_preemption(FairElements& elements, QueueSpec& queue) {
    QueuePreemptionSettings& configured = queue.preemption;
    if (const auto timeout = elements.get_if_set(keys::kMinShareTimeoutElement))
      configured.minimum_share_timeout = timeout;
    if (const auto timeout = elements.get_if_set(keys::kFairShareTimeoutElement))
      configured.fair_share_timeout = timeout;
    read_threshold(elements, keys::kFairShareThresholdElement, configured);
    if (!elements.get(keys::kAllowPreemptionElement))
      configured.preemptable = configured.preemptable_within = false;
    queue.takes_opportunistic = read_takes_opportunistic(
        settings_, queue.path, queue.parent ? &plan_.tree[*queue.parent] : nullptr);
  }

  static void read_threshold(FairElements& elements, const keys::DecimalKey& name,
                             QueuePreemptionSettings& configured) {
    const auto threshold = elements.get_if_set(name);
    if (!threshold) return;
    configured.fair_share_threshold = std::clamp(*threshold, Fraction{}, Fraction::whole(1));
    if (configured.fair_share_threshold == *threshold) return;
    elements.warn(name, fmt::format(", but it is a fraction of the fair share, and counts as {:g}",
                                    configured.fair_share_threshold.to_double()));
  }

  static void read_master_share(FairElements& elements, const keys::DecimalKey& name,
                                QueueSpec& queue) {
    const auto share = elements.get_if_set(name);
    if (!share) return;
    if (*share > Fraction::whole(1)) elements.warn(name, ", but it is a fraction, and counts as 1");
    if (*share < Fraction{} && *share != Fraction::whole(-1))
      elements.warn(name, ", and counts as -1, no limit");
    queue.master_share = std::min(*share, Fraction::whole(1));
    if (*share < Fraction{}) queue.master_share.reset();
  }

  Settings& settings_;
  Findings& findings_;
  QueuePlan& plan_;
  QueueSpec defaults_;
  size_t queues_ = 1;
  bool warned_of_open_root_ = false;
};

}  // namespace

void read_allocations(Settings& settings, const XmlElement& allocations, QueuePlan& plan) {
  if (allocations.name != "allocations") {
    return settings.findings().error(
        allocations.place,
        fmt::format("the outermost element is <{}>, and must be <allocations>", allocations.name));
  }
  AllocationReader(settings, plan).read(allocations);
  const auto can_starve = [](const QueueSpec& queue) {
    return queue.preemption.minimum_share_timeout || queue.preemption.fair_share_timeout;
  };
  if (plan.preemption.enabled && std::ranges::none_of(plan.tree, can_starve)) {
    settings.warn(
        keys::kFairPreemptionEnabled,
        fmt::format(
            ", but nothing is preempted until the allocation file sets a timeout, such as <{}>",
            keys::kDefaultFairShareTimeoutElement));
  }
}

}  // namespace heddle
