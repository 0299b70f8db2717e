#include "policies/model/dynamic_queues.h"

#include <fmt/core.h>

#include "policies/model/input_error.h"
#include "policies/model/partition_settings.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

size_t add_draining_leaf(const QueuePlan& plan, QueueTree& tree, std::string path, size_t parent) {
  while (tree[parent].leaf && tree[parent].parent) parent = *tree[parent].parent;
  // The scheduler raises it as it learns what the queue held and needs.
  PartitionSettings settings{.maximum = PortionVector{}};
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    (*settings.maximum)[type].amount = plan.minimum_allocation[type];
  }
  return tree.add({.path = std::move(path),
                   .parent = parent,
                   .limits_unknown = true,
                   .state = QueueState::draining,
                   .partitions = {{"", settings}, {kAnyLabel, settings}},
                   .ordering = plan.dialect == Dialect::fair ? Ordering::fair : Ordering::fifo,
                   .weight = {},
                   .master_share = Fraction{},
                   .takes_opportunistic = false});
}

}  // namespace

std::string full_queue_path(const QueuePlan& plan, const QueueTree& tree, std::string_view name) {
  const std::string_view first = name.substr(0, name.find('.'));
  if (first == "root") return std::string(name);
  if (plan.dialect == Dialect::fair) return fmt::format("root.{}", name);
  const std::vector<std::string> paths = tree.paths_named(first);
  if (paths.empty()) throw InputError(fmt::format("there is no queue {}", in_quotes(name)));
  if (paths.size() > 1) {
    throw InputError(fmt::format("{} is ambiguous: give a full path, such as {} or {}",
                                 in_quotes(first), paths[0], paths[1]));
  }
  return fmt::format("{}{}", paths[0], name.substr(first.size()));
}

size_t deepest_ancestor(const QueueTree& tree, std::string_view path) {
  for (size_t dot = path.rfind('.'); dot != std::string_view::npos; dot = path.rfind('.')) {
    path = path.substr(0, dot);
    if (const auto found = tree.find(path)) return *found;
  }
  return 0;
}

std::vector<QueueSpec> queues_from_templates(const QueueSpec& ancestor, std::string_view path) {
  if (!path.starts_with(ancestor.path + '.')) return {};
  std::vector<QueueSpec> queues;
  std::shared_ptr<const QueueTemplates> templates = ancestor.templates;
  for (size_t start = ancestor.path.size() + 1; start <= path.size();) {
    if (!templates) return {};
    const size_t end = std::min(path.find('.', start), path.size());
    const auto& by_name = end == path.size() ? templates->leaves : templates->parents;
    auto found = by_name.find(path.substr(start, end - start));
    if (found == by_name.end()) found = by_name.find("*");
    if (found == by_name.end()) return {};
    QueueSpec& queue = queues.emplace_back(found->second);
    queue.path = path.substr(0, end);
    if (!queue.leaf && !queue.templates && templates->repeats) queue.templates = templates;
    templates = queue.templates;
    start = end + 1;
  }
  return queues;
}

size_t ensure_leaf(const QueuePlan& plan, QueueTree& tree, std::string_view path) {
  if (const auto found = tree.find(path)) {
    if (tree[*found].leaf) return *found;
    std::string stand_in = stand_in_for(path);
    if (const auto made = tree.find(stand_in)) return *made;
    return add_draining_leaf(plan, tree, std::move(stand_in), *found);
  }
  size_t position = deepest_ancestor(tree, path);
  std::vector<QueueSpec> queues = queues_from_templates(tree[position], path);
  if (queues.empty()) return add_draining_leaf(plan, tree, std::string(path), position);
  for (QueueSpec& queue : queues) {
    queue.parent = position;
    position = tree.add(std::move(queue));
  }
  return position;
}

std::optional<std::string> creation_obstacle(const QueueTree& tree, std::string_view path) {
  const QueueSpec& ancestor = tree[deepest_ancestor(tree, path)];
  if (ancestor.leaf) return fmt::format("{} is a leaf, and can have no children", ancestor.path);
  if (!ancestor.templates || !path.starts_with(ancestor.path + '.')) {
    return fmt::format("queues are not created automatically under {}", ancestor.path);
  }
  if (static_cast<size_t>(std::ranges::count(path, '.')) > kMaxQueueDepth) {
    return fmt::format("queues can be nested only {} deep", kMaxQueueDepth);
  }
  const std::vector<QueueSpec> queues = queues_from_templates(ancestor, path);
  if (queues.empty()) {
    return fmt::format("queues are not created automatically that far below {}", ancestor.path);
  }
  for (const QueueSpec& queue : queues) {
    if (auto fault = queue_name_fault(queue.name())) return fault;
  }
  if (tree.size() + queues.size() > kMaxQueues) {
    return fmt::format("the cluster has as many queues as it can have, {}", kMaxQueues);
  }
  if (ancestor.children.size() >= ancestor.templates->max_children) {
    return fmt::format("{} already has {} children, the most that {} allows", ancestor.path,
                       ancestor.children.size(), ancestor.templates->max_children_key);
  }
  return std::nullopt;
}

std::optional<std::string> queue_name_fault(std::string_view name) {
  if (name.empty()) return "a queue's name cannot be empty";
  if (name.size() > kMaxQueueNameBytes) {
    return fmt::format("a queue's name can have at most {} bytes", kMaxQueueNameBytes);
  }
  const auto is_control = [](unsigned char letter) { return letter < ' ' || letter == 0x7F; };
  if (name.find_first_of(".*[]") != std::string_view::npos || trimmed(name) != name ||
      std::ranges::any_of(name, is_control)) {
    return fmt::format(
        "{} cannot be a queue's name, which has no period, asterisk, square bracket, control "
        "character or outer space",
        in_quotes(name));
  }
  return std::nullopt;
}

}  // namespace heddle
