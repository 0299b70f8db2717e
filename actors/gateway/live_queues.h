#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "actors/gateway/reports/report_fields.h"
#include "actors/manager/cluster_settings.h"
#include "messages/message.h"
#include "messages/public/client.capnp.h"
#include "policies/shares/queue_percentages.h"

namespace heddle::hadoop {

// The plan's queues and those created dynamically, each with the scheduler's latest report on it.
// Queues are named by their position in tree().
class LiveQueues {
 public:
  // `listed` is a wire::Reply with the queues.
  LiveQueues(std::shared_ptr<const ClusterSettings> settings, Message listed);

  bool is_made_from(const ClusterSettings& settings, const Message& listed) const {
    return &settings == settings_.get() && listed.bytes().data() == listed_.bytes().data();
  }

  const QueuePlan& plan() const { return settings_->plan(); }
  const QueueTree& tree() const { return with_dynamic_ ? *with_dynamic_ : plan().tree; }
  bool fair() const { return plan().dialect == Dialect::fair; }
  Resources dense(Amounts amounts) const { return dense_amounts(plan().types, amounts); }

  // These are empty for what the scheduler has not reported.
  wire::QueueReport::Reader report(size_t queue) const;
  wire::PartitionReport::Reader partition(size_t queue, std::string_view label = "") const;
  QueueAmounts amounts(size_t queue, std::string_view label) const;

  const QueuePercentages& percentages(size_t queue, const std::string& label = "") const;
  // The FairScheduler's, of the default partition.
  const Resources& steady_share(size_t queue) const;
  // Whether the CapacityScheduler's settings let the queue lose containers to other queues, and its
  // applications to one another.
  bool is_preemptable(size_t queue) const;
  bool is_preemptable_within(size_t queue) const;

 private:
  const std::shared_ptr<const ClusterSettings> settings_;
  const Message listed_;
  std::optional<QueueTree> with_dynamic_;  // Absent if the plan has every queue.
  std::vector<wire::QueueReport::Reader> reports_;
  // Computed on demand.
  mutable std::map<std::string, std::vector<QueuePercentages>> percentages_;  // By label.
  mutable std::vector<Resources> steady_shares_;
};

// Making a LiveQueues goes through every queue, so calls about one queue or application share one
// until the queues change. For use on one thread.
class LiveQueuesCache {
 public:
  std::shared_ptr<const LiveQueues> of(std::shared_ptr<const ClusterSettings> settings,
                                       const Message& listed);

 private:
  std::shared_ptr<const LiveQueues> last_;
};

// YARN keeps limits in 32 bits, where the largest value means none.
int32_t limit_or_none(std::optional<int64_t> limit);

}  // namespace heddle::hadoop
