#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/ledger/accounts.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/nodes/nodes.h"
#include "policies/scheduler/structures/deadline.h"
#include "policies/scheduler/structures/table.h"

namespace heddle::engine {

// Parking takes an ask out of the order until the node, queue or time that blocks it changes. Only
// an ask with an obstacle of its own (a blacklist, a locality, a scarce type in an odd size) needs
// it: a search of the order already skips the shapes that fit nowhere.
class ParkedAsks {
 public:
  ParkedAsks(Nodes& nodes, Accounts& accounts) : nodes_(nodes), accounts_(accounts) {}

  bool empty() const { return by_ticket_.empty(); }
  size_t size() const { return by_ticket_.size(); }
  bool has_list_under(const QueueAccount& queue) const {
    return !under_queues_[queue.key].tickets.empty();
  }
  // When the first locality delay ends.
  std::optional<Time> next_wake() const { return first_deadline(delays_); }
  // Counts the times that an ask was parked for preemption, which a round must follow.
  uint64_t changes() const { return changes_; }

  void park_under_maximum(const AskEntry& entry, const QueueAccount& queue);
  // Until a node that it may use has room.
  void park_for_nodes(const AskEntry& entry);
  // Until a node that it prefers has room, or its locality delay ends.
  void park_for_locality(const AskEntry& entry, Time until);
  // Keeps it from opportunistic room until preemption has served it, or cannot.
  void park_for_preemption(const AskEntry& entry);

  // Puts the entry back into the order, if its ask is ready.
  void wake(const AskEntry& entry);
  // Wakes those that the queue's maximum now has room for.
  void wake_under(const QueueAccount& queue);
  void wake_due(Time now);
  void wake_all();

  // These visit the entries parked in one place, oldest first. `visit` may wake its entry.
  template <class Visit>
  void for_each_in(const Pool& pool, Visit visit) {
    walk(in_pools_, pool.key, visit);
  }
  template <class Visit>
  void for_each_near(const Node& node, Visit visit) {
    walk(at_places_, node.host->key, visit);
    walk(at_places_, node.rack->key, visit);
  }
  template <class Visit>
  void for_each_under(const QueueAccount& queue, Visit visit) {
    walk(under_queues_, queue.key, visit);
    accounts_.set_waiter(queue, Accounts::Waiter::parked_asks, has_list_under(queue));
  }
  template <class Visit>
  void for_each_awaiting_preemption(Visit visit) {
    walk(awaiting_preemption_, visit);
  }

 private:
  // A ticket identifies one parking of an entry. Waking does not touch the lists, which drop stale
  // tickets when they are next walked.
  using Ticket = uint64_t;
  struct WaitList {
    std::vector<Ticket> tickets;
    size_t sweep_at = 0;
  };

  template <class Visit>
  void walk(WaitList& list, Visit visit) {
    std::erase_if(list.tickets, [&](Ticket ticket) {
      const auto found = by_ticket_.find(ticket);
      if (found == by_ticket_.end()) return true;
      const AskEntry& entry = *found->second;
      visit(entry);
      return entry.parking.ticket_ != ticket;
    });
  }
  template <class Visit>
  void walk(SideTable<WaitList>& lists, Key key, Visit visit) {
    if (!lists[key].tickets.empty()) walk(lists.edit(key), visit);
  }
  void issue_ticket(const AskEntry& entry, Obstacle obstacle);
  void enlist(WaitList& list, const AskEntry& entry);
  void enlist_at_places(const AskEntry& entry);

  Nodes& nodes_;
  Accounts& accounts_;
  absl::flat_hash_map<Ticket, const AskEntry*> by_ticket_;
  SideTable<WaitList> in_pools_;
  SideTable<WaitList> at_places_;
  SideTable<WaitList> under_queues_;
  WaitList awaiting_preemption_;
  absl::btree_set<std::pair<Time, Ticket>> delays_;
  Ticket last_ticket_ = 0;
  uint64_t changes_ = 0;
};

}  // namespace heddle::engine
