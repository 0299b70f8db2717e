#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>
#include <absl/container/inlined_vector.h>

#include <memory>
#include <optional>
#include <vector>

#include "policies/model/scheduling.h"
#include "policies/scheduler/ledger/prefetch.h"
#include "policies/scheduler/ordering/ranking.h"
#include "policies/scheduler/placement/node_index.h"
#include "policies/shares/measure.h"

// The ledger's totals. Each lane has a tree of accounts, from the root queue down through a leaf
// and its users to their applications, and the same tree holds the order in which they are served.
namespace heddle::engine {

struct Application;
struct Demand;
struct Node;
struct Partition;
struct Queue;
struct QueueAccount;
struct Reservation;
struct Tenant;
struct TenantAccount;

// Identifies one parking of a bid. Waking a bid does not touch the wait lists, which drop stale
// tickets when they are next walked.
using Ticket = uint64_t;
struct WaitList {
  std::vector<Ticket> tickets;
  size_t sweep_at = 0;
};

// The ways to get room in a partition, in the order in which a pass serves them.
enum class LaneKind {
  guaranteed,
  borrowed,  // Idle room under a shared label, for asks that name none.
  opportunistic,
};
inline constexpr size_t kLaneKinds = 3;

struct Lane {
  Partition* partition = nullptr;
  LaneKind kind = LaneKind::guaranteed;
  size_t number = 0;  // Among all partitions' lanes.
  QueueAccount* root = nullptr;
  NodeIndex* nodes = nullptr;
  size_t cursor = 0;  // The slot at which the next search for a node starts, to spread the load.
  WaitList parked;
};

enum class Level { queue, tenant, application };

// In each kind of account, the fields that every grant and release reads come first, so that they
// share cache lines.
struct Account : Contender {
  Level level = Level::queue;
  int depth = 0;
  Lane* lane = nullptr;
  Account* parent = nullptr;
  Ranking contenders;  // The child accounts, or an application's bids, in scheduling order.
  ShapeSet allowed = kEveryShape;  // The shapes that its own limit has room for.

  int64_t containers = 0;
  int64_t pending_containers = 0;  // Pending amounts are kept in the guaranteed lane alone.
  alignas(kCacheLine) Resources used;
  Resources reserved;  // Kept by reservations. It is counted as pending too.

  Resources claimed;  // The part of `reserved` that preemption is clearing.
  Resources leaving;  // The part of `used` that preemption's victims hold.
  Resources masters;  // The part of `used` that masters hold.

  // What counts toward its limits and its place in the order.
  Resources committed() const { return used + reserved; }
  // What it will hold once the preemptions under way are done.
  Resources prospective() const { return used + claimed - leaving; }
};

// Priority, then age: the order in which waiting applications are admitted.
struct Seniority {
  int64_t negated_priority = 0;
  Time submitted;
  uint64_t sequence = 0;

  auto operator<=>(const Seniority&) const = default;
};

// The terms of the user limit's formula that change only with the leaf's capacities.
struct FixedUserTerms {
  Resources guarantee;
  Resources least;  // The limit's lower bound, while the users together are within the guarantee.
  Resources most;
  bool most_by_factor = false;  // Whether user-limit-factor sets `most`, or the queue's maximum.
};

struct QueueAccount : Account {
  Queue* queue = nullptr;
  bool bounded = false;  // Whether `ceiling` binds in any type.
  double minimum_share = 0;

  // The reservation and the parked bids that wait for room under `ceiling`.
  Reservation* saving_for = nullptr;
  WaitList parked;
  // Nodes where this queue's limits blocked a promotion or a claim, to retry when it has more room.
  absl::btree_set<NodeId> nodes_refused;
  bool relieved = false;

  // A leaf's users. The active ones are those with an ask that is ready.
  bool users_changed = false;
  int64_t users_share = 0;  // The sum of TenantAccount::share.
  // A user below this share is surely within its limit, so most users can skip the formula.
  double share_of_any_user = 0;
  int64_t active_users = 0;
  Fraction active_weight;
  std::vector<TenantAccount*> limited_users;
  Resources active_use;

  int64_t reserved_containers = 0;
  Resources pending;
  // The maximum as it is enforced: less what the queue may hold on late nodes, and unlimited in
  // each type where the maximum is the whole partition.
  Resources ceiling = kUnlimitedRoom;
  Resources minimum;
  Resources maximum;
  Resources fair_share;
  FixedUserTerms user_terms;

  Time unreservable_until;
  Time stalled_at;    // When a reservation under the ceiling last lapsed.
  Resources lasting;  // What tasks held at `stalled_at`. Cleared when any of them ends.

  Resources masters_cleared;  // Masters that have passed the master limits, and are not yet placed.
  int64_t pending_masters = 0;
  Time last_master_granted;
  // A leaf's masters that have yet to pass the master limits.
  absl::btree_map<std::pair<Seniority, AskId>, Demand*> masters_waiting;
  bool masters_changed = false;
  bool watches_siblings = false;
  std::optional<Resources> master_limit_reported;

  std::optional<Time> below_minimum_since;
  std::optional<Time> below_fair_share_since;

  QueueAccount* parent_queue() const { return static_cast<QueueAccount*>(parent); }
  Resources room() const { return ceiling - used - reserved; }
  int64_t room_in(size_t type) const { return ceiling[type] - used[type] - reserved[type]; }
};

struct TenantAccount : Account {
  Tenant* tenant = nullptr;
  int64_t ready_asks = 0;
  // The values last added to the leaf's sums, so that they can be taken off again.
  int64_t share = 0;
  bool active = false;
  Resources active_use;

  Resources masters_cleared;

  QueueAccount& leaf() const { return *static_cast<QueueAccount*>(parent); }
  bool limited() const { return allowed == 0; }
};

struct ApplicationAccount : Account {
  Application* application = nullptr;
  std::optional<Time> below_fair_share_since;

  TenantAccount& tenant() const { return *static_cast<TenantAccount*>(parent); }
  QueueAccount& leaf() const { return tenant().leaf(); }
};

// These prefetch the fields that a grant or a release reads.
[[gnu::always_inline]] inline void prefetch_account(const QueueAccount& account) {
  prefetch(&account, &account.claimed);
  prefetch(&account.queue, &account.maximum);
}
[[gnu::always_inline]] inline void prefetch_account(const TenantAccount& account) {
  prefetch(&account, &account.claimed);
  prefetch(&account.tenant, &account.masters_cleared);
}
[[gnu::always_inline]] inline void prefetch_account(const ApplicationAccount& account) {
  prefetch(&account, &account.claimed);
  __builtin_prefetch(&account.application);
}

// One holder's accounts, by Lane::number, each made when first needed.
template <class Kind>
class Accounts {
 public:
  Kind* find(const Lane& lane) const {
    return lane.number < by_lane_.size() ? by_lane_[lane.number].get() : nullptr;
  }
  Kind& open(Lane& lane, Level level, Account* parent) {
    if (lane.number >= by_lane_.size()) by_lane_.resize(lane.number + 1);
    Kind& account = *(by_lane_[lane.number] = std::make_unique<Kind>());
    account.level = level;
    account.depth = parent != nullptr ? parent->depth + 1 : 0;
    account.lane = &lane;
    account.parent = parent;
    return account;
  }
  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& account : by_lane_) {
      if (account) visit(*account);
    }
  }

 private:
  absl::InlinedVector<std::unique_ptr<Kind>, 1> by_lane_;
};

}  // namespace heddle::engine
