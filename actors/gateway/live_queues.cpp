#include "actors/gateway/live_queues.h"

#include <algorithm>

#include "messages/message.h"
#include "policies/model/dynamic_queues.h"

namespace heddle::hadoop {

LiveQueues::LiveQueues(std::shared_ptr<const ClusterSettings> settings, Message listed)
    : settings_(std::move(settings)), listed_(std::move(listed)) {
  const auto queues = listed_.as<wire::Reply>().getQueues();
  for (const auto queue : queues) {
    if (!queue.getLeaf() || tree().find(view(queue.getPath()))) continue;
    if (!with_dynamic_) with_dynamic_ = plan().tree;
    ensure_leaf(plan(), *with_dynamic_, view(queue.getPath()));
  }
  reports_.resize(tree().size());
  for (const auto queue : queues) {
    if (const auto position = tree().find(view(queue.getPath()))) reports_[*position] = queue;
  }
}

wire::QueueReport::Reader LiveQueues::report(size_t queue) const { return reports_[queue]; }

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
    for (size_t each = 0; each < tree().size(); ++each) all.push_back(amounts(each, label));
    known = compute_queue_percentages(plan(), tree(), label, all);
  }
  return known[queue];
}

const Resources& LiveQueues::steady_share(size_t queue) const {
  if (steady_shares_.empty()) {
    steady_shares_ = compute_steady_shares(plan(), tree(), dense(partition(0).getMaximum()));
  }
  return steady_shares_[queue];
}

bool LiveQueues::is_preemptable(size_t queue) const {
  return plan().preemption.enabled && tree()[queue].preemption.preemptable;
}

bool LiveQueues::is_preemptable_within(size_t queue) const {
  return is_preemptable(queue) && plan().preemption.within_queues &&
         tree()[queue].preemption.preemptable_within;
}

std::shared_ptr<const LiveQueues> LiveQueuesCache::of(
    std::shared_ptr<const ClusterSettings> settings, const Message& listed) {
  if (!last_ || !last_->is_made_from(*settings, listed)) {
    last_ = std::make_shared<const LiveQueues>(std::move(settings), listed);
  }
  return last_;
}

int32_t limit_or_none(std::optional<int64_t> limit) {
  return static_cast<int32_t>(std::min<int64_t>(limit.value_or(INT32_MAX), INT32_MAX));
}

}  // namespace heddle::hadoop
