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
  // Its master knows of it from now, and must launch it in time.
  void delivered(ContainerId id, Duration launch_within);
  // A release of one that is not known yet, as after a restart, waits for it.
  void release(ContainerId id);
  // False if its master never knew of it.
  bool finished(ContainerId id);
  // `held` are finished containers that must stay. The cluster's `applications` share one bound on
  // the others.
  void advance(const absl::btree_set<ContainerId>& held, int64_t applications);

  void tell_nodes_of_end();
  // So that the ended application's report, and its logs, have something to show.
  void store_the_last();

 private:
  const ApplicationParts parts_;
  ContainerDriver& driver_;
  uint32_t next_index_ = 0;
  std::deque<std::pair<Time, ContainerId>> unlaunched_;  // In order of delivery.
  std::deque<ContainerId> finished_;
  absl::btree_set<ContainerId> undelivered_;
  absl::btree_set<ContainerId> early_releases_;
  absl::flat_hash_set<Address> nodes_;  // Of the finished ones.
};

}  // namespace heddle
