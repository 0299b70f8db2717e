#pragma once

#include <optional>

#include "policies/model/scheduling.h"
#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/ledger/accounts.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/nodes/nodes.h"
#include "policies/scheduler/queues/queue.h"
#include "policies/scheduler/queues/queues.h"
#include "policies/scheduler/structures/table.h"

namespace heddle::engine {

// The figures that the scheduler publishes for each queue.
class QueueReporter {
 public:
  QueueReporter(Queues& queues, const Nodes& nodes, const Accounts& accounts, const Asks& asks)
      : queues_(queues), nodes_(nodes), accounts_(accounts), asks_(asks) {}

  // The queues that changed since the last call, or all of them. Parents come before their
  // children.
  QueueChanges take_changes(bool all);

 private:
  void note_oldest_wait(const Queue& queue);
  void note_master_limit(const QueueAccount& leaf);
  void follow_room(const QueueAccount& parent);
  PartitionFigures figures_in(const Queue& queue, const Partition& partition) const;
  QueueFigures figures_of(const Queue& queue) const;

  Queues& queues_;
  const Nodes& nodes_;
  const Accounts& accounts_;
  const Asks& asks_;
  SideTable<std::optional<Time>> oldest_waits_;        // By queue.
  SideTable<std::optional<Resources>> rooms_;          // By parent, as follow_room() last saw it.
  SideTable<std::optional<Resources>> master_limits_;  // By leaf's account, as last reported.
};

}  // namespace heddle::engine
