#pragma once

#include <functional>
#include <list>

#include "policies/scheduler/ledger/cluster.h"

// Which containers make room for an ask, and on which node.
namespace heddle::engine {

inline bool is_under(const Account* account, const Account* ancestor) {
  while (account != nullptr && account != ancestor) account = account->parent;
  return account != nullptr;
}

// These change the totals that preemption reads, and nothing else, so a round can try things out.
void count_as_leaving(const Allocation& container, int64_t sign);
void count_as_claimed(const Demand& demand, Node& node, int64_t sign);

// What one more container of an ask would lack, on a node and under its limits, once all victims so
// far have gone and all claims so far are granted.
class Lack {
 public:
  Lack(const Cluster& cluster, const Demand& demand, const Node& node);
  // For an existing claim, which is already in the totals.
  static Lack of(const Cluster& cluster, const Reservation& claim);

  bool any() const { return on_node() || !in_queues_.empty() || user_ != nullptr; }
  bool on_node() const { return !on_node_.is_zero(); }
  bool is_eased_by(const Allocation& container) const;

 private:
  const Node* node_;
  Resources on_node_;
  absl::InlinedVector<std::pair<const Account*, Resources>, 1> in_queues_;
  const Account* user_ = nullptr;
};

// Whether losing the container leaves its queues at or above their floors, up to the ancestor that
// it shares with the ask. Pass `claim` if the ask's claim exists already.
bool leaves_floors_intact(const Cluster& cluster, const Allocation& container, const Demand& demand,
                          const Reservation* claim = nullptr);
// A weaker test: whether those queues are above their floors before they lose the container.
bool stands_above_floors(const Cluster& cluster, const Allocation& container, const Demand& demand,
                         const Reservation* claim = nullptr);

struct Proposal {
  Demand* demand = nullptr;
  Node* node = nullptr;
  Grounds grounds = Grounds::queue_guarantee;
  std::vector<Allocation*> victims;
  std::string ideal_shares;  // Text for the victims' notices; see Reservation::ideal_shares.
  bool below_floors = false;
};

// Undoes the counting of a proposal that will not be put in force.
void retract(const Proposal& proposal);

// One round's search among a set of containers.
class VictimSearch {
 public:
  struct Rules {
    // Once false for a container, it stays false for the round.
    std::function<bool(const Allocation&)> is_available;
    std::function<bool(const Allocation&)> may_take;
    std::function<bool(const Node&)> may_claim;
  };

  // `effort` is how many more containers the round may look at.
  VictimSearch(const Cluster& cluster, std::vector<Allocation*> candidates, int64_t& effort);

  // Adds a node to the search even if it has no candidate: a reserved node may have room, now or
  // soon, that needs no new victim.
  void include(Node& node) { roomy_nodes_.push_back(&node); }

  // The cheapest way, on a bounded set of nodes, to start one container of the ask. If there is
  // one, it is counted as claimed and its victims as leaving.
  std::optional<Proposal> propose(Demand& demand, Grounds grounds, const Rules& rules);

 private:
  std::optional<std::vector<Allocation*>> victims_on(const Demand& demand, const Node& node,
                                                     const Rules& rules);

  enum class Order { cheapest_first, largest_first };
  struct Attempt {
    std::optional<std::vector<Allocation*>> victims;
    // A candidate was refused after others had been chosen, so another order may succeed.
    bool order_mattered = false;
  };
  Attempt attempt(const Demand& demand, const Node& node, const Rules& rules, Order order);

  const Cluster& cluster_;
  int64_t& effort_;
  std::list<Allocation*> candidates_;  // Cheapest first.
  std::vector<Node*> roomy_nodes_;
};

}  // namespace heddle::engine
