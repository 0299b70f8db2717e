#pragma once

#include <deque>
#include <optional>

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/ledger/accounts.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/limits/active_shares.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/nodes/nodes.h"
#include "policies/scheduler/queues/queues.h"
#include "policies/scheduler/structures/deadline.h"
#include "policies/scheduler/structures/table.h"

namespace heddle::engine {

// Keeps each queue's guarantee, maximum and fair share in step with the nodes and the tree. The
// formulas are in policies/shares/. It finds out by itself what has changed since it last looked.
class Capacities {
 public:
  Capacities(Queues& queues, Nodes& nodes, Accounts& accounts, const Ledger& ledger, Asks& asks,
             const Time& now)
      : queues_(queues),
        nodes_(nodes),
        accounts_(accounts),
        ledger_(ledger),
        asks_(asks),
        now_(now) {}

  // Recomputes what depends on the partitions' sizes and shapes, once for all changes so far. In
  // a large tree, a new dynamic queue starts with its twin's capacities, and the others' follow at
  // a bounded rate.
  void refresh();
  // In a large tree fair shares are costly, so they are recomputed at a bounded rate.
  void refresh_fair_shares();
  // When one of those two has work that was put off. Absent if all is up to date.
  std::optional<Time> next_due() const { return earlier(resize_due_, fair_shares_due()); }
  // A leaf that has just become active may have to wait for its fair share to be worked out.
  bool awaits_fair_share(const QueueAccount& leaf) const;

  // These raise the maximum of a leaf that was removed before a restart, whose limits are not
  // known, and do nothing for any other. It may hold what its applications held when they were
  // recovered, and at least enough for its masters and one task.
  void infer_maximum(const Allocation& recovered);
  void infer_maximum(const PendingAsk& ask) {
    if (ask.application->leaf->limits_unknown) raise_maximum(ask.leaf(), room_needed_by(ask));
  }

 private:
  template <class Visit>
  void for_each_account(const Partition& partition, Visit visit);
  void resize(const Partition& partition);
  bool follow_tree();
  void copy_capacities(const Queue& from, const Queue& to);
  std::optional<Time> fair_shares_due() const {
    const bool is_stale = was_resized_ || queues_.has_activity_changes();
    return is_stale ? std::optional(next_fair_shares_) : std::nullopt;
  }
  Resources room_needed_by(const PendingAsk& ask) const;
  void raise_maximum(const QueueAccount& leaf, const Resources& amount);

  Queues& queues_;
  Nodes& nodes_;
  Accounts& accounts_;
  const Ledger& ledger_;
  Asks& asks_;
  const Time& now_;
  absl::flat_hash_set<const Partition*> with_raised_maximum_;
  uint64_t tree_changes_ = 0;
  Time last_resize_;  // For a change of the tree.
  std::optional<Time> resize_due_;
  std::deque<ActiveShares> shares_;  // By partition.
  bool was_resized_ = false;         // Since the fair shares were computed.
  Time next_fair_shares_;
};

}  // namespace heddle::engine
