#pragma once

#include <absl/container/btree_set.h>

#include <deque>
#include <vector>

#include "actors/manager/application/container_reconciler.h"
#include "actors/manager/application/workload.h"

namespace heddle {

// Follows the containers that masters launch by themselves, across attempts:
//
//   granted -> delivered to the master -> launched, or expired -> finished -> acknowledged ->
//   dropped
class MasterContainers {
 public:
  MasterContainers(const ApplicationParts& parts, ContainerReconciler& reconciler);

  void add(ApplicationContainer entry);
  // The master has been told of the container, and must launch it by that time.
  void delivered(ContainerId id, Time launch_by);
  // If the container is not known yet, as after a restart, the release is applied when it turns up.
  void release(ContainerId id);
  void finished(const ApplicationContainer& entry);

  // The finished containers that a master is to be told of. Their nodes keep the exit statuses.
  const std::deque<ContainerId>& unacknowledged() const { return unacknowledged_; }
  void await_acknowledgement(ApplicationContainer& entry);
  // Of the first `count` of those.
  void acknowledge(size_t count);
  // For when no master will hear of them.
  void acknowledge_all() { acknowledge(unacknowledged_.size()); }

  // Expires unlaunched containers, and drops old finished ones from the table. The bound on
  // finished containers is shared among the cluster's `applications`.
  void advance(int64_t applications);
  void tell_nodes_of_end();
  // Stores the last finished containers, so that the ended application still has a report and logs.
  void store_the_last();

 private:
  void expire_unlaunched();
  void prefetch_first(const std::deque<ContainerId>& ids, size_t count) const;
  const ApplicationParts& parts_;
  ContainerReconciler& reconciler_;
  uint32_t next_index_ = 0;
  Time first_launch_deadline_ = Time::max();  // Or earlier.
  std::deque<ContainerId> finished_;
  std::deque<ContainerId> unacknowledged_;
  absl::btree_set<ContainerId> early_releases_;
  NodeSet nodes_;  // They keep files until they hear of the application's end.
};

}  // namespace heddle
