#include "policies/config/capacity/capacity_file.h"

#include <fmt/core.h>

#include "policies/config/capacity/capacity_checks.h"
#include "policies/config/capacity/capacity_queue.h"
#include "policies/config/keys/capacity_keys.h"
#include "policies/config/keys/known_keys.h"
#include "policies/config/keys/queue_keys.h"
#include "policies/model/dynamic_queues.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

size_t depth_of(std::string_view path) {
  return static_cast<size_t>(std::ranges::count(path, '.'));
}

class CapacityTreeReader {
 public:
  CapacityTreeReader(Settings& settings, QueuePlan& plan) : settings_(settings), plan_(plan) {}

  void add_queue(const std::string& path, std::optional<size_t> parent) {
    const QueueKeys key_of(settings_, {keys::queue_prefix(path)});
    const std::vector<std::string> children = settings_.get(key_of(keys::kQueueChildren));
    const bool legacy = settings_.get(key_of(keys::kLegacyCreation));
    const bool flexible = settings_.get(key_of(keys::kFlexibleCreation));
    QueueSpec queue{
        .path = path, .parent = parent, .leaf = parent && children.empty() && !legacy && !flexible};
    read_capacity_queue(settings_, plan_, key_of, parent ? &plan_.tree[*parent] : nullptr,
                        QueueOrigin::declared, heaviest_weights_, queue);
    const size_t position = plan_.tree.add(std::move(queue));
    for (const auto& [label, configured] : plan_.tree[position].partitions) {
      plan_.tree[0].partitions.try_emplace(label, plan_.tree[0].partitions.at(""));
    }
    if (has_room_for(children.size(), key_of(keys::kQueueChildren))) {
      for (const std::string& name : children) add_child(position, name);
    }
    if (legacy && flexible) {
      settings_.warn(key_of(keys::kFlexibleCreation),
                     fmt::format(", which has no effect beside {}", keys::kLegacyCreation));
    }
    if (legacy) {
      plan_.tree[position].templates = legacy_templates(plan_.tree[position]);
    } else if (flexible) {
      plan_.tree[position].templates = first_flexible_templates(plan_.tree[position]);
    }
  }

 private:
  void add_child(size_t parent, const std::string& name) {
    const auto key = keys::of_queue(plan_.tree[parent].path, keys::kQueueChildren);
    const std::string path = plan_.tree[parent].path + '.' + name;
    if (const auto fault = queue_name_fault(name)) {
      settings_.error(key, ", but " + *fault);
    } else if (plan_.tree.find(path)) {
      settings_.warn(key, fmt::format(", which lists {} twice", name));
    } else if (depth_of(path) > kMaxQueueDepth) {
      settings_.error(key, fmt::format(", but queues can be nested only {} deep", kMaxQueueDepth));
    } else {
      add_queue(path, parent);
    }
  }

  // Templates count too, since each costs what a queue does.
  bool has_room_for(size_t more, std::string_view key) {
    const bool had_room = queues_ <= kMaxQueues;
    queues_ += more;
    if (had_room && queues_ > kMaxQueues) {
      settings_.error(key,
                      fmt::format(", which makes more than {} queues and templates", kMaxQueues));
    }
    return queues_ <= kMaxQueues;
  }

  std::shared_ptr<const QueueTemplates> legacy_templates(const QueueSpec& parent) {
    auto templates = std::make_shared<QueueTemplates>();
    templates->first_come = true;
    limit_children(*templates, keys::of_queue(parent.path, keys::kLegacyMaxQueues));
    QueueSpec& leaf = templates->leaves["*"] = {.path = parent.path + ".*", .dynamic = true};
    const QueueKeys key_of(settings_,
                           {keys::of_queue(parent.path, keys::kLegacyTemplate.with("")).name});
    read_capacity_queue(settings_, plan_, key_of, &parent, QueueOrigin::legacy_template,
                        heaviest_weights_, leaf);
    // An empty leaf goes as soon as YARN would take its guarantee away for another's use.
    leaf.idle_expiry = settings_.get(keys::kLegacyQueueExpiry);
    const Portion& own = leaf.partitions.at("").minimum[kMemory];
    const bool parent_absolute =
        parent.partitions.at("").minimum[kMemory].unit == Portion::Unit::absolute;
    if (own.unit == Portion::Unit::weight) {
      settings_.error(key_of(keys::kQueueCapacity), ", but weights need auto-queue-creation-v2");
    } else if (plan_.legacy_capacities && parent.parent &&
               settings_.has(key_of(keys::kQueueCapacity)) &&
               parent_absolute != (own.unit == Portion::Unit::absolute)) {
      settings_.error(key_of(keys::kQueueCapacity),
                      fmt::format(", but in legacy mode {} and its template are both "
                                  "absolute, or neither is",
                                  parent.path));
    } else if (own.amount == 0 && own.share == Fraction{}) {
      settings_.warn(keys::of_queue(parent.path, keys::kLegacyCreation),
                     fmt::format(", but {} gives its leaves no guarantee",
                                 keys::kLegacyTemplate.with(keys::kQueueCapacity)));
    }
    if (const auto key = keys::of_queue(parent.path, keys::kLegacyFailsWhenFull);
        settings_.get(key)) {
      const int64_t whole =
          own.amount > 0 ? parent.partitions.at("").minimum[kMemory].amount : Fraction::kOne;
      const int64_t each = own.amount + own.share.billionths;
      if (each > 0 && whole > 0 && static_cast<size_t>(whole / each) < templates->max_children) {
        templates->max_children = static_cast<size_t>(whole / each);
        templates->max_children_key = key.name;
      }
    }
    return templates;
  }

  void limit_children(QueueTemplates& templates, const keys::NamedKey<int64_t>& key) {
    templates.max_children = static_cast<size_t>(settings_.get(key));
    templates.max_children_key = key.name;
  }

  std::shared_ptr<const QueueTemplates> first_flexible_templates(const QueueSpec& parent) {
    const QueueKeys key_of(settings_, {keys::queue_prefix(parent.path)});
    const auto is_weighted = [this](size_t child) {
      return plan_.tree[child].partitions.at("").minimum[kMemory].unit == Portion::Unit::weight;
    };
    if (plan_.legacy_capacities && !std::ranges::all_of(parent.children, is_weighted)) {
      settings_.warn(
          key_of(keys::kFlexibleCreation),
          ", which has no effect in legacy mode until every child's capacity is a weight");
      return nullptr;
    }
    const int64_t levels = settings_.get(key_of.or_global(keys::kFlexibleMaxDepth));
    return flexible_templates(parent,
                              std::min<size_t>(levels, kMaxQueueDepth - depth_of(parent.path)));
  }

  // For the queues that may be created under `parent`, down to `levels` below it.
  std::shared_ptr<const QueueTemplates> flexible_templates(const QueueSpec& parent, size_t levels) {
    if (levels == 0) return nullptr;
    const std::string prefix = keys::queue_prefix(parent.path);
    auto templates = std::make_shared<QueueTemplates>();
    limit_children(*templates, keys::under(prefix, keys::kFlexibleMaxQueues));
    std::vector<std::string> names = settings_.branches(prefix);
    std::erase_if(names, [&](const std::string& name) {
      return keys::starts_queue_key(name) || name == "*" ||
             plan_.tree.find(parent.path + '.' + name);
    });
    names.emplace_back("*");
    if (!has_room_for(names.size(), keys::under(prefix, keys::kFlexibleCreation))) return nullptr;
    for (const std::string& name : names) {
      templates->leaves[name] = flexible_template(parent, name, true);
      if (levels == 1) continue;
      QueueSpec& below = templates->parents[name] = flexible_template(parent, name, false);
      below.templates = flexible_templates(below, levels - 1);
    }
    return templates;
  }

  // Its own keys come first, then the templates for its kind, then those for both kinds. Among
  // templates, the path with the fewest wildcards comes first.
  QueueSpec flexible_template(const QueueSpec& parent, const std::string& name, bool leaf) {
    QueueSpec queue{.path = parent.path + '.' + name, .leaf = leaf, .dynamic = true};
    std::vector<std::string> prefixes;
    if (queue.path.find('*') == std::string::npos)
      prefixes.push_back(keys::queue_prefix(queue.path));
    for (const auto& kind :
         {(leaf ? keys::kFlexibleLeafTemplate : keys::kFlexibleParentTemplate).with(""),
          keys::kFlexibleTemplate.with("")}) {
      std::string wildcards;
      for (std::string path = parent.path;; path.resize(path.rfind('.')), wildcards += ".*") {
        std::string prefix = keys::of_queue(path + wildcards, kind).name;
        if (prefixes.empty() || !settings_.properties().with_prefix(prefix).empty()) {
          prefixes.push_back(std::move(prefix));
        }
        if (path == "root") break;
      }
    }
    const QueueKeys key_of(settings_, std::move(prefixes));
    read_capacity_queue(settings_, plan_, key_of, &parent, QueueOrigin::flexible_template,
                        heaviest_weights_, queue);
    if (plan_.legacy_capacities &&
        queue.partitions.at("").minimum[kMemory].unit != Portion::Unit::weight) {
      settings_.warn(key_of(keys::kQueueCapacity),
                     ", but in legacy mode an automatic queue needs a weight, and gets 1w");
      queue.partitions.at("").minimum.fill(
          {.unit = Portion::Unit::weight, .share = Fraction::whole(1)});
    }
    const std::chrono::seconds expiry(settings_.get(keys::kFlexibleQueueExpirySeconds));
    if (settings_.get(key_of(keys::kFlexibleAutoRemoval))) queue.idle_expiry = expiry;
    return queue;
  }

  Settings& settings_;
  QueuePlan& plan_;
  HeaviestWeights heaviest_weights_;
  size_t queues_ = 1;
};

Calculator read_calculator(Settings& settings, const Place& file) {
  const keys::TextKey& key = keys::kResourceCalculator;
  const std::string name = simple_class_name(settings.get(key));
  if (name == "dominantresourcecalculator") return Calculator::dominant;
  if (name != "defaultresourcecalculator") {
    settings.error(key,
                   ", which is neither DefaultResourceCalculator nor DominantResourceCalculator");
  } else {
    settings.findings().warn(
        settings.has(key) ? settings.properties().find(key)->place : file,
        fmt::format("vcores are neither counted nor fitted, unless {} is "
                    "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
                    key));
  }
  return Calculator::memory_only;
}

void read_application_limits(Settings& settings, QueuePlan& plan) {
  plan.admission.max_applications = settings.get(keys::kMaxApplications);
  const auto per_queue = settings.get_if_set(keys::kMaxApplicationsPerQueue);
  if (per_queue > 0) plan.admission.max_applications_per_queue = per_queue;
  plan.admission.max_priority = static_cast<int32_t>(settings.get(keys::kMaxPriority));
  // These defaults are in order even if every queue has its own value.
  for (const keys::DecimalKey& key :
       {keys::kQueueMasterShare, keys::kQueueMinimumUserLimit, keys::kQueueUserLimitFactor})
    settings.get_if_set(keys::of_every_queue(key));
  settings.get_if_set(keys::of_every_queue(keys::kQueueMaxParallelApps));
  plan.default_user_max_running_applications = settings.get_if_set(keys::kAnyUserMaxParallelApps);
  for (const std::string& user : settings.properties().names_in(keys::kUserMaxParallelApps)) {
    if (const auto most = settings.get_if_set(keys::kUserMaxParallelApps.with(user)))
      plan.user_max_running_applications[user] = *most;
  }
}

}  // namespace

void read_capacity_queues(Settings& settings, QueuePlan& plan) {
  const auto key = keys::of_queue("root", keys::kQueueChildren);
  const Place file = settings.has(key) ? Place{settings.properties().find(key)->place.file}
                                       : Place::of_file("capacity-scheduler.xml");
  plan.calculator = read_calculator(settings, file);
  plan.legacy_capacities = settings.get(keys::kLegacyQueueMode);
  read_application_limits(settings, plan);
  CapacityTreeReader(settings, plan).add_queue("root", std::nullopt);
  if (settings.get(key).empty() && !plan.tree[0].templates) {
    settings.findings().error(file,
                              fmt::format("{} is unset, so there is no queue to run in", key));
  }
  check_capacity_tree(settings, plan);
}

}  // namespace heddle
