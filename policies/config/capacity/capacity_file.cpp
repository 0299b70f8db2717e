#include "policies/config/capacity/capacity_file.h"

#include <fmt/core.h>

#include "policies/config/capacity/capacity_checks.h"
#include "policies/config/capacity/capacity_queue.h"
#include "policies/config/keys/known_keys.h"
#include "policies/config/site/cluster_terms.h"
#include "policies/model/dynamic_queues.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

const std::string kFlexible = "auto-queue-creation-v2.";

size_t depth_of(std::string_view path) {
  return static_cast<size_t>(std::ranges::count(path, '.'));
}

class CapacityTreeReader {
 public:
  CapacityTreeReader(Settings& settings, QueuePlan& plan) : settings_(settings), plan_(plan) {}

  void add_queue(const std::string& path, std::optional<size_t> parent) {
    const std::string prefix = queue_key_prefix(path);
    const std::vector<std::string> children = settings_.list(prefix + "queues");
    const bool legacy = settings_.flag(prefix + "auto-create-child-queue.enabled").value_or(false);
    const bool flexible = settings_.flag(prefix + kFlexible + "enabled").value_or(false);
    QueueSpec queue{
        .path = path, .parent = parent, .leaf = parent && children.empty() && !legacy && !flexible};
    read_capacity_queue(settings_, plan_, {settings_, {prefix}},
                        parent ? &plan_.tree[*parent] : nullptr, QueueOrigin::declared, queue);
    const size_t position = plan_.tree.add(std::move(queue));
    for (const auto& [label, terms] : plan_.tree[position].partitions) {
      plan_.tree[0].partitions.try_emplace(label, plan_.tree[0].partitions.at(""));
    }
    if (has_room_for(children.size(), prefix + "queues")) {
      for (const std::string& name : children) add_child(position, name);
    }
    if (legacy && flexible) {
      settings_.warn(prefix + kFlexible + "enabled",
                     ", which has no effect beside auto-create-child-queue.enabled");
    }
    if (legacy) {
      plan_.tree[position].templates = legacy_templates(plan_.tree[position]);
    } else if (flexible) {
      plan_.tree[position].templates = first_flexible_templates(plan_.tree[position]);
    }
  }

 private:
  void add_child(size_t parent, const std::string& name) {
    const std::string key = queue_key_prefix(plan_.tree[parent].path) + "queues";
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
  bool has_room_for(size_t more, const std::string& key) {
    const bool had_room = queues_ <= kMaxQueues;
    queues_ += more;
    if (had_room && queues_ > kMaxQueues) {
      settings_.error(key,
                      fmt::format(", which makes more than {} queues and templates", kMaxQueues));
    }
    return queues_ <= kMaxQueues;
  }

  std::shared_ptr<const QueueTemplates> legacy_templates(const QueueSpec& parent) {
    const std::string prefix = queue_key_prefix(parent.path);
    auto templates = std::make_shared<QueueTemplates>();
    templates->first_come = true;
    limit_children(*templates, prefix + "auto-create-child-queue.max-queues");
    QueueSpec& leaf = templates->leaves["*"] = {.path = parent.path + ".*", .dynamic = true};
    const QueueKeys keys(settings_, {prefix + "leaf-queue-template."});
    read_capacity_queue(settings_, plan_, keys, &parent, QueueOrigin::legacy_template, leaf);
    // An empty leaf goes as soon as YARN would take its guarantee away for another's use.
    leaf.idle_expiry =
        settings_
            .duration("yarn.resourcemanager.monitor.capacity.queue-management.monitoring-interval")
            .value_or(std::chrono::milliseconds(1500));
    const Portion& own = leaf.partitions.at("").minimum[kMemory];
    const bool parent_absolute =
        parent.partitions.at("").minimum[kMemory].unit == Portion::Unit::absolute;
    if (own.unit == Portion::Unit::weight) {
      settings_.error(keys("capacity"), ", but weights need auto-queue-creation-v2");
    } else if (plan_.legacy_capacities && parent.parent && settings_.has(keys("capacity")) &&
               parent_absolute != (own.unit == Portion::Unit::absolute)) {
      settings_.error(keys("capacity"),
                      fmt::format(", but in legacy mode {} and its template are both "
                                  "absolute, or neither is",
                                  parent.path));
    } else if (own.amount == 0 && own.share == Fraction{}) {
      settings_.warn(prefix + "auto-create-child-queue.enabled",
                     ", but leaf-queue-template.capacity gives its leaves no guarantee");
    }
    if (settings_.flag(prefix + "auto-create-child-queue.fail-on-exceeding-parent-capacity")
            .value_or(false)) {
      const int64_t whole =
          own.amount > 0 ? parent.partitions.at("").minimum[kMemory].amount : Fraction::kOne;
      const int64_t each = own.amount + own.share.billionths;
      if (each > 0 && whole > 0 && static_cast<size_t>(whole / each) < templates->max_children) {
        templates->max_children = static_cast<size_t>(whole / each);
        templates->max_children_key =
            prefix + "auto-create-child-queue.fail-on-exceeding-parent-capacity";
      }
    }
    return templates;
  }

  void limit_children(QueueTemplates& templates, const std::string& key) {
    templates.max_children = static_cast<size_t>(settings_.integer(key, 0).value_or(1000));
    templates.max_children_key = key;
  }

  std::shared_ptr<const QueueTemplates> first_flexible_templates(const QueueSpec& parent) {
    const std::string prefix = queue_key_prefix(parent.path) + kFlexible;
    const auto is_weighted = [this](size_t child) {
      return plan_.tree[child].partitions.at("").minimum[kMemory].unit == Portion::Unit::weight;
    };
    if (plan_.legacy_capacities && !std::ranges::all_of(parent.children, is_weighted)) {
      settings_.warn(
          prefix + "enabled",
          ", which has no effect in legacy mode until every child's capacity is a weight");
      return nullptr;
    }
    const auto levels = settings_.integer(QueueKeys(settings_, {queue_key_prefix(parent.path)})
                                              .or_global(kFlexible + "maximum-queue-depth"),
                                          1);
    return flexible_templates(
        parent, std::min<size_t>(levels.value_or(2), kMaxQueueDepth - depth_of(parent.path)));
  }

  // For the queues that may be created under `parent`, down to `levels` below it.
  std::shared_ptr<const QueueTemplates> flexible_templates(const QueueSpec& parent, size_t levels) {
    if (levels == 0) return nullptr;
    const std::string prefix = queue_key_prefix(parent.path);
    auto templates = std::make_shared<QueueTemplates>();
    limit_children(*templates, prefix + kFlexible + "max-queues");
    std::vector<std::string> names = settings_.branches(prefix);
    std::erase_if(names, [&](const std::string& name) {
      return starts_queue_key(name) || name == "*" || plan_.tree.find(parent.path + '.' + name);
    });
    names.emplace_back("*");
    if (!has_room_for(names.size(), prefix + kFlexible + "enabled")) return nullptr;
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
    if (queue.path.find('*') == std::string::npos) prefixes.push_back(queue_key_prefix(queue.path));
    for (const std::string_view kind :
         {leaf ? "leaf-template." : "parent-template.", "template."}) {
      std::string wildcards;
      for (std::string path = parent.path;; path.resize(path.rfind('.')), wildcards += ".*") {
        std::string prefix = queue_key_prefix(path + wildcards).append(kFlexible).append(kind);
        if (prefixes.empty() || !settings_.properties().with_prefix(prefix).empty()) {
          prefixes.push_back(std::move(prefix));
        }
        if (path == "root") break;
      }
    }
    const QueueKeys keys(settings_, std::move(prefixes));
    read_capacity_queue(settings_, plan_, keys, &parent, QueueOrigin::flexible_template, queue);
    if (plan_.legacy_capacities &&
        queue.partitions.at("").minimum[kMemory].unit != Portion::Unit::weight) {
      settings_.warn(keys("capacity"),
                     ", but in legacy mode an automatic queue needs a weight, and gets 1w");
      queue.partitions.at("").minimum.fill(
          {.unit = Portion::Unit::weight, .share = Fraction::whole(1)});
    }
    const auto seconds = settings_.integer(
        fmt::format("{}{}queue-expiration-time", kCapacityPrefix, kFlexible), 0, INT32_MAX);
    if (settings_.flag(keys(kFlexible + "queue-auto-removal.enable")).value_or(true)) {
      queue.idle_expiry = std::chrono::seconds(seconds.value_or(300));
    }
    return queue;
  }

  Settings& settings_;
  QueuePlan& plan_;
  size_t queues_ = 1;
};

Calculator read_calculator(Settings& settings, const Place& file) {
  const std::string key = fmt::format("{}resource-calculator", kCapacityPrefix);
  const std::string name =
      simple_class_name(settings.text(key).value_or("DefaultResourceCalculator"));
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
  const std::string prefix(kCapacityPrefix);
  plan.admission.max_applications =
      settings.integer(prefix + "maximum-applications", 0).value_or(10'000);
  const auto per_queue = settings.integer(prefix + "global-queue-max-application");
  if (per_queue > 0) plan.admission.max_applications_per_queue = per_queue;
  plan.admission.max_priority = read_max_priority(settings);
  // These defaults are in order even if every queue has its own value.
  for (const char* ending : {"maximum-am-resource-percent", "minimum-user-limit-percent",
                             "user-limit-factor", "max-parallel-apps"}) {
    settings.decimal(prefix + ending);
  }
  const std::string ending = "max-parallel-apps";
  plan.default_user_max_running_applications = settings.integer(prefix + "user." + ending, 0);
  for (const auto& [rest, value] : settings.properties().with_prefix(prefix + "user.")) {
    if (!rest.ends_with('.' + ending)) continue;
    if (const auto most = settings.integer(prefix + "user." + rest, 0)) {
      plan.user_max_running_applications[rest.substr(0, rest.rfind('.'))] = *most;
    }
  }
}

}  // namespace

void read_capacity_queues(Settings& settings, QueuePlan& plan) {
  const std::string key = queue_key_prefix("root") + "queues";
  const Place file = settings.has(key) ? Place{settings.properties().find(key)->place.file}
                                       : Place::of_file("capacity-scheduler.xml");
  plan.calculator = read_calculator(settings, file);
  plan.legacy_capacities =
      settings.flag(fmt::format("{}legacy-queue-mode.enabled", kCapacityPrefix)).value_or(true);
  read_application_limits(settings, plan);
  CapacityTreeReader(settings, plan).add_queue("root", std::nullopt);
  if (settings.list(key).empty() && !plan.tree[0].templates) {
    settings.findings().error(file,
                              fmt::format("{} is unset, so there is no queue to run in", key));
  }
  check_capacity_tree(settings, plan);
}

}  // namespace heddle
