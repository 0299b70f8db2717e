#pragma once

#include <memory>
#include <string_view>

#include "actors/manager/cluster_settings.h"
#include "policies/model/queue_plan.h"

namespace heddle {

// One leaf and its ancestors under the plan in force. If the plan lacks the leaf, as it is dynamic
// or was removed, they are copied into a tree of their own.
class LeafPlan {
 public:
  // Catches up with the settings. Cheap if neither the plan nor the path has changed.
  void follow(const LiveSettings& settings, std::string_view path);

  const QueuePlan& plan() const { return *plan_; }
  const QueueTree& tree() const { return own_tree_ ? *own_tree_ : plan_->tree; }
  size_t position() const { return position_; }
  const QueueSpec& leaf() const { return tree()[position_]; }

 private:
  std::shared_ptr<const QueuePlan> plan_;
  uint64_t version_ = 0;
  std::unique_ptr<QueueTree> own_tree_;
  size_t position_ = 0;
};

}  // namespace heddle
