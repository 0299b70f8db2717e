#pragma once

#include <absl/container/btree_set.h>

#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/ledger/accounts.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/nodes/nodes.h"
#include "policies/scheduler/structures/table.h"

namespace heddle::engine {

// The nodes where a queue's limits have blocked a promotion or a claim. They are revisited when
// that queue may have more room.
class RefusedNodes {
 public:
  RefusedNodes(Nodes& nodes, Accounts& accounts) : nodes_(nodes), accounts_(accounts) {}

  void add(const QueueAccount& queue, const Node& node) {
    by_queue_.edit(queue.key).insert(node.id());
    accounts_.set_waiter(queue, Accounts::Waiter::refused_nodes, true);
  }
  void retry(const QueueAccount& queue) {
    for (const NodeId id : std::exchange(by_queue_.edit(queue.key), {})) {
      if (const Node* node = nodes_.find(id)) nodes_.revisit(*node);
    }
    accounts_.set_waiter(queue, Accounts::Waiter::refused_nodes, false);
  }

 private:
  Nodes& nodes_;
  Accounts& accounts_;
  SideTable<absl::btree_set<NodeId>> by_queue_;
};

}  // namespace heddle::engine
