#pragma once

#include <map>
#include <memory>

#include "actors/gateway/reports/report_fields.h"
#include "actors/manager/cluster_settings.h"
#include "messages/public/client.capnp.h"
#include "policies/shares/queue_percentages.h"

namespace heddle::hadoop {

// The plan's queues and those created dynamically, each with the scheduler's latest report on it.
// Queues are named by their position in tree().
class LiveQueues {
 public:
  // The message that holds `listed` must outlive this object.
  LiveQueues(std::shared_ptr<const ClusterSettings> settings,
             capnp::List<wire::QueueReport>::Reader listed);

  const QueuePlan& plan() const { return settings_->plan(); }
  const QueueTree& tree() const { return tree_; }
  bool fair() const { return plan().dialect == Dialect::fair; }
  Resources dense(Amounts amounts) const { return dense_amounts(plan().types, amounts); }

  // These are empty for what the scheduler has not reported.
  wire::QueueReport::Reader report(size_t queue) const;
  wire::PartitionReport::Reader partition(size_t queue, std::string_view label = "") const;
  QueueAmounts amounts(size_t queue, std::string_view label) const;

  const QueuePercentages& percentages(size_t queue, const std::string& label = "") const;
  // Whether the CapacityScheduler's settings let the queue lose containers to other queues, and its
  // applications to one another.
  bool is_preemptable(size_t queue) const;
  bool is_preemptable_within(size_t queue) const;

 private:
  const std::shared_ptr<const ClusterSettings> settings_;
  QueueTree tree_;
  std::map<std::string_view, wire::QueueReport::Reader> reports_;
  mutable std::map<std::string, std::vector<QueuePercentages>>
      percentages_;  // By label, on demand.
};

// YARN keeps limits in 32 bits, where the largest value means none.
int32_t limit_or_none(std::optional<int64_t> limit);

}  // namespace heddle::hadoop
