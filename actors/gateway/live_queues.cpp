#include "actors/gateway/live_queues.h"

#include <algorithm>

#include "messages/message.h"
#include "policies/model/dynamic_queues.h"

namespace heddle::hadoop {

LiveQueues::LiveQueues(std::shared_ptr<const ClusterSettings> settings,
                       capnp::List<wire::QueueReport>::Reader listed)
    : settings_(std::move(settings)), tree_(plan().tree) {
  for (const auto queue : listed) {
    const std::string_view path = view(queue.getPath());
    if (queue.getLeaf() && !tree_.find(path)) ensure_leaf(plan(), tree_, path);
    reports_[path] = queue;
  }
}

wire::QueueReport::Reader LiveQueues::report(size_t queue) const {
  const auto found = reports_.find(tree_[queue].path);
  return found == reports_.end() ? wire::QueueReport::Reader() : found->second;
}

wire::PartitionReport::Reader LiveQueues::partition(size_t queue, std::string_view label) const {
  for (const auto partition : report(queue).getPartitions()) {
    if (view(partition.getLabel()) == label) return partition;
  }
  return {};
}

QueueAmounts LiveQueues::amounts(size_t queue, std::string_view label) const {
  const auto figures = partition(queue, label);
  return {dense(figures.getMinimum()), dense(figures.getMaximum()), dense(figures.getFairShare()),
          dense(figures.getUsed())};
}

const QueuePercentages& LiveQueues::percentages(size_t queue, const std::string& label) const {
  std::vector<QueuePercentages>& known = percentages_[label];
  if (known.empty()) {
    std::vector<QueueAmounts> all;
    for (size_t each = 0; each < tree_.size(); ++each) all.push_back(amounts(each, label));
    known = compute_queue_percentages(plan(), tree_, label, all);
  }
  return known[queue];
}

bool LiveQueues::is_preemptable(size_t queue) const {
  return plan().preemption.enabled && tree_[queue].preemption.preemptable;
}

bool LiveQueues::is_preemptable_within(size_t queue) const {
  return is_preemptable(queue) && plan().preemption.within_queues &&
         tree_[queue].preemption.preemptable_within;
}

int32_t limit_or_none(std::optional<int64_t> limit) {
  return static_cast<int32_t>(std::min<int64_t>(limit.value_or(INT32_MAX), INT32_MAX));
}

}  // namespace heddle::hadoop
