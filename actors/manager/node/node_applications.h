#pragma once

#include <absl/container/btree_set.h>

#include "actors/manager/node/node_containers.h"
#include "actors/runtime/alarm.h"

namespace heddle {

// The applications that a node keeps files for. Each announces its end, but that message may be
// lost, so those with no container running on the node are also polled.
class NodeApplications {
 public:
  NodeApplications(Context& context, Alarm& alarm, const NodeContainers& containers)
      : context_(context), alarm_(alarm), containers_(containers) {}

  bool empty() const { return kept_.empty(); }
  void add(ApplicationId id) { kept_.insert(id); }
  void remove(ApplicationId id) { kept_.erase(id); }
  // Call before the node reports its full list, which is then polled at once.
  void start_over();

  // Polls the idle applications, if that is due. Returns those that have no actor, and so have
  // ended.
  std::vector<ApplicationId> ask_if_due();

 private:
  Context& context_;
  Alarm& alarm_;
  const NodeContainers& containers_;
  absl::btree_set<ApplicationId> kept_;
  std::optional<Time> next_round_;
};

}  // namespace heddle
