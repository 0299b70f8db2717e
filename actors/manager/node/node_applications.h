#pragma once

#include <absl/container/btree_set.h>

#include "actors/manager/node/node_containers.h"
#include "actors/runtime/alarm.h"

namespace heddle {

// The applications that a node keeps files for. Each says when it has ended, but that may be lost,
// so the node also asks those that run nothing there.
class NodeApplications {
 public:
  NodeApplications(Context& context, Alarm& alarm, const NodeContainers& containers)
      : context_(context), alarm_(alarm), containers_(containers) {}

  bool empty() const { return kept_.empty(); }
  void add(ApplicationId id) { kept_.insert(id); }
  void remove(ApplicationId id) { kept_.erase(id); }
  // The node's full list is about to be reported, and will be asked about at once.
  void start_over();

  // Asks, if it is time. Returns those that have no actor, and so have ended.
  std::vector<ApplicationId> ask_if_due();

 private:
  Context& context_;
  Alarm& alarm_;
  const NodeContainers& containers_;
  absl::btree_set<ApplicationId> kept_;
  std::optional<Time> next_round_;
};

}  // namespace heddle
