#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_set.h>

#include <map>
#include <optional>
#include <vector>

#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/nodes/nodes.h"
#include "policies/scheduler/queues/queue.h"
#include "policies/scheduler/structures/deadline.h"

namespace heddle::engine {

// An ask keeps off its avoided nodes as long as another node could take it, even one that is full
// now. Those other nodes may stay full for ever, so after a long wait one container may go
// anywhere. This keeps those waits, and the list of asks whose nodes must be worked out again.
class Avoidances {
 public:
  explicit Avoidances(const Nodes& nodes) : nodes_(nodes) {}

  bool empty() const { return by_sequence_.empty(); }
  const Avoidance& open(const PendingAsk& ask, Time now);
  void close(const PendingAsk& ask);
  // Sets when the ask stops waiting for other nodes. With no `until`, it stops now.
  void keep_off_until(const PendingAsk& ask, std::optional<Time> until);
  void restart(const PendingAsk& ask, Time now);
  // The ask waits on, until one of its application's containers ends.
  void wait_for_own_tasks(const PendingAsk& ask);
  // Whether an ask of the application was waiting for that. It then waits no more.
  bool end_wait_for_own_tasks(const Application& application) {
    return !waiting_for_own_tasks_.empty() && waiting_for_own_tasks_.erase(application.spec.id) > 0;
  }
  std::optional<Time> next_end() const { return first_deadline(ends_); }
  // An ask whose wait has run out. The caller must end or extend it.
  const PendingAsk* next_due(Time now) const;

  // Lists the ask for review, if it avoids any node. All are listed whenever nodes come or go.
  void review(const PendingAsk& ask) {
    if (ask.avoidance != nullptr) to_review_.insert(ask.sequence);
  }
  // An ask stays listed until finish_review().
  const PendingAsk* next_to_review();
  // True if they differ from those that it kept off before.
  bool set_nodes(const PendingAsk& ask, std::vector<NodeId> sorted);
  void finish_review(const PendingAsk& ask, Time now);

 private:
  const Nodes& nodes_;
  std::map<uint64_t, Avoidance> by_sequence_;
  absl::btree_set<std::pair<Time, uint64_t>> ends_;
  absl::btree_set<uint64_t> to_review_;
  absl::flat_hash_set<ApplicationId> waiting_for_own_tasks_;
  uint64_t membership_changes_ = 0;
};

}  // namespace heddle::engine
