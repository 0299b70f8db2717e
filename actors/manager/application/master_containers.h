#pragma once

#include <absl/container/flat_hash_set.h>

#include <deque>

#include "actors/manager/application/container_driver.h"

namespace heddle {

// The bookkeeping of the containers that a master launches by itself: their deadlines, the nodes
// that keep files for them, and how many finished ones stay in memory.
class MasterContainers {
 public:
  MasterContainers(const ApplicationParts& parts, ContainerDriver& driver);

  void add(ContainerId id, ContainerRun run);
  // The master has been told of the container, and must launch it within `launch_within`.
  void delivered(ContainerId id, Duration launch_within);
  // If the container is not known yet, as after a restart, the release is applied when it turns up.
  void release(ContainerId id);
  // Notes a container's end. False if it was never delivered to the master.
  bool finished(ContainerId id);
  // Expires unlaunched containers, and drops old finished ones from memory, except those in `held`.
  // The bound on finished containers is shared among the cluster's `applications`.
  void advance(const absl::btree_set<ContainerId>& held, int64_t applications);

  void tell_nodes_of_end();
  // Stores the last finished containers, so that the ended application still has a report and logs.
  void store_the_last();

 private:
  const ApplicationParts parts_;
  ContainerDriver& driver_;
  uint32_t next_index_ = 0;
  std::deque<std::pair<Time, ContainerId>> unlaunched_;  // In order of delivery.
  std::deque<ContainerId> finished_;
  absl::btree_set<ContainerId> undelivered_;
  absl::btree_set<ContainerId> early_releases_;
  absl::flat_hash_set<Address> nodes_;  // Nodes to tell when the application ends.
};

}  // namespace heddle
