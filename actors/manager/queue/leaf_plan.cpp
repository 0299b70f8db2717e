#include "actors/manager/queue/leaf_plan.h"

#include "policies/model/dynamic_queues.h"

namespace heddle {

void LeafPlan::follow(const LiveSettings& settings, std::string_view path) {
  const uint64_t version = settings.version();
  if (std::exchange(version_, version) == version && path == leaf().path) return;
  std::optional<QueueSpec> before;
  if (plan_ && path == leaf().path) before = leaf();
  plan_ = settings.get()->configuration->plan;
  if (const auto found = plan_->tree.find(path); found && plan_->tree[*found].leaf) {
    own_tree_.reset();
    position_ = *found;
    return;
  }
  own_tree_ = std::make_unique<QueueTree>();
  for (size_t end = path.find('.');; end = path.find('.', end + 1)) {
    const auto position = plan_->tree.find(path.substr(0, end));
    if (!position) break;
    QueueSpec queue = plan_->tree[*position];
    queue.children.clear();
    if (queue.parent) queue.parent = own_tree_->size() - 1;
    own_tree_->add(std::move(queue));
    if (end == std::string_view::npos) break;
  }
  position_ = ensure_leaf(*plan_, *own_tree_, path);
  // A removed queue keeps its old limits and labels, for the asks of applications still in it.
  QueueSpec& queue = (*own_tree_)[position_];
  if (!before || queue.state != QueueState::draining) return;
  queue.admission = before->admission;
  queue.accessible_labels = before->accessible_labels;
  queue.default_label = before->default_label;
}

}  // namespace heddle
