#pragma once

#include <algorithm>

#include "actors/manager/environment.h"
#include "actors/runtime/wire_values.h"
#include "messages/public/client.capnp.h"
#include "policies/model/dynamic_queues.h"

namespace heddle::hadoop {

// The plan's queues and those created dynamically, each with the scheduler's latest report on it.
class LiveQueues {
 public:
  // The message that holds `listed` must outlive this object.
  LiveQueues(std::shared_ptr<const ClusterSettings> settings,
             capnp::List<wire::QueueReport>::Reader listed)
      : settings_(std::move(settings)), tree_(plan().tree) {
    for (const auto queue : listed) {
      const std::string_view path = view(queue.getPath());
      if (queue.getLeaf() && !tree_.find(path)) ensure_leaf(plan(), tree_, path);
      reports_[path] = queue;
    }
  }

  const QueuePlan& plan() const { return settings_->plan(); }
  const QueueTree& tree() const { return tree_; }
  bool fair() const { return plan().dialect == Dialect::fair; }

  // By its path, with or without "root.", or by a name that no other queue has.
  std::optional<size_t> find(const std::string& name) const {
    if (const auto position = tree_.find(name)) return position;
    if (const auto position = tree_.find("root." + name)) return position;
    const auto paths = tree_.paths_named(name);
    return paths.size() == 1 ? tree_.find(paths.front()) : std::nullopt;
  }

  wire::QueueReport::Reader report(size_t queue) const {
    const auto found = reports_.find(tree_[queue].path);
    return found == reports_.end() ? wire::QueueReport::Reader() : found->second;
  }

  wire::PartitionReport::Reader partition(size_t queue, std::string_view label = "") const {
    for (const auto partition : report(queue).getPartitions()) {
      if (view(partition.getLabel()) == label) return partition;
    }
    return {};
  }

  Resources dense(capnp::List<wire::Amount>::Reader amounts) const {
    return plan().types.dense_of_declared(from_wire(amounts));
  }

  // `part` as a fraction of `whole`, by the plan's calculator. 0 if `whole` is zero.
  float part_of(const Resources& part, const Resources& whole) const {
    const size_t types = plan().calculator == Calculator::memory_only ? 1 : plan().types.size();
    float most = 0;
    for (size_t type = 0; type < types; ++type) {
      if (whole[type] == 0) continue;
      most = std::max(most, static_cast<float>(part[type]) / static_cast<float>(whole[type]));
    }
    return most;
  }

 private:
  const std::shared_ptr<const ClusterSettings> settings_;
  QueueTree tree_;
  std::map<std::string_view, wire::QueueReport::Reader> reports_;
};

inline int32_t limit_or_none(std::optional<int64_t> limit) {
  return static_cast<int32_t>(std::min<int64_t>(limit.value_or(INT32_MAX), INT32_MAX));
}

}  // namespace heddle::hadoop
