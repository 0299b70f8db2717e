#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include <map>

#include "policies/scheduler/ledger/accounts.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/queues/queue.h"
#include "policies/scheduler/queues/queues.h"
#include "policies/shares/fair_shares.h"

namespace heddle::engine {

// Keeps the fair shares of one partition's queues, while their capacities stay the same. Active
// siblings with equal terms form a group, so a change costs one division among a few groups, and
// then only the shares that differ. Queues are known by their sequences, which outlast them.
class ActiveShares {
 public:
  ActiveShares(Accounts& accounts, const Partition& partition)
      : accounts_(accounts), partition_(partition) {}

  // `changed` has each queue that may have become active or idle. The first call must list all.
  void follow(const Queues::BySequence& changed);

 private:
  struct Group {
    Queues::BySequence members;
    Queues::BySequence newcomers;  // The members that have yet to be given `share`.
    Resources share;
  };
  using Groups = std::map<ShareTerms, Group>;
  struct Family {
    const Queue* parent = nullptr;
    Groups groups;
  };
  struct Membership {
    uint64_t parent = 0;
    Groups::iterator group;
  };

  const QueueAccount& account_of(const Queue& queue) {
    return accounts_.of(queue, partition_.guaranteed());
  }
  void join(const Queue& queue);
  void leave(uint64_t sequence);
  void divide(Family& family);
  void set_share(const Queue& queue, const Resources& share);

  Accounts& accounts_;
  const Partition& partition_;
  std::map<uint64_t, Family> families_;
  absl::flat_hash_map<uint64_t, Membership> memberships_;
  absl::btree_set<uint64_t> to_divide_;  // A parent is older than its children, so it comes first.
};

}  // namespace heddle::engine
