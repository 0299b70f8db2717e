#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_set.h>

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
  // The master has been told of the container, and must launch it within `launch_within`.
  void delivered(ContainerId id, Duration launch_within);
  // If the container is not known yet, as after a restart, the release is applied when it turns up.
  void release(ContainerId id);
  void finished(const ApplicationContainer& entry);

  // The finished containers that a master is to be told of. Their nodes keep the exit statuses.
  const absl::btree_set<ContainerId>& unacknowledged() const { return unacknowledged_; }
  void await_acknowledgement(ContainerId id) { unacknowledged_.insert(id); }
  void acknowledge(std::vector<ContainerId> containers);
  // For when no master will hear of them.
  void acknowledge_all() { acknowledge({unacknowledged_.begin(), unacknowledged_.end()}); }

  // Expires unlaunched containers, and drops old finished ones from the table. The bound on
  // finished containers is shared among the cluster's `applications`.
  void advance(int64_t applications);
  void tell_nodes_of_end();
  // Stores the last finished containers, so that the ended application still has a report and logs.
  void store_the_last();

 private:
  const ApplicationParts& parts_;
  ContainerReconciler& reconciler_;
  uint32_t next_index_ = 0;
  std::deque<std::pair<Time, ContainerId>> launch_deadlines_;  // In order of delivery.
  std::deque<ContainerId> finished_;
  absl::btree_set<ContainerId> unacknowledged_;
  absl::btree_set<ContainerId> early_releases_;
  absl::flat_hash_set<Address> nodes_;  // They keep files until they hear of the application's end.
};

}  // namespace heddle
