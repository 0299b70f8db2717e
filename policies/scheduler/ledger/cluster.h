#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_set.h>

#include <map>
#include <set>

#include "policies/scheduler/ledger/accounts.h"
#include "policies/scheduler/ledger/spares.h"
#include "policies/scheduler/ledger/worklist.h"

// All that the scheduler knows, as plain data. Each of the scheduler's other files maintains one
// subject's part of it. No decision may depend on a hash map's order, so that runs are repeatable.
namespace heddle::engine {

// What many containers have in common, stored once to keep an Allocation small.
struct ContainerTerms {
  Resources size;
  UnroundedSize unrounded;
  Partition* asked_partition = nullptr;
  mutable int64_t containers = 0;

  bool operator==(const ContainerTerms& other) const {
    return size == other.size && unrounded.memory_mb == other.unrounded.memory_mb &&
           unrounded.vcores == other.unrounded.vcores && asked_partition == other.asked_partition;
  }
  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const ContainerTerms& terms) {
    auto folded = static_cast<uint64_t>(terms.unrounded.memory_mb);
    for (const int64_t amount : terms.size.amounts)
      folded = std::rotl(folded, 23) + static_cast<uint64_t>(amount);
    return Hash::combine(std::move(hash), folded, terms.asked_partition);
  }
};

// A container, as the ledger holds it.
struct Allocation {
  enum class Fate : uint8_t { running, warned, taken };

  ContainerId id;
  Application* application = nullptr;
  ApplicationAccount* account = nullptr;
  Node* node = nullptr;
  const ContainerTerms* terms = nullptr;
  AskId ask{};
  int32_t priority = 0;
  ExecutionType execution = ExecutionType::guaranteed;
  bool master = false;
  bool needs_guarantee = false;  // As in its ask. False for one that a node reported.
  bool released : 1 = false;     // In the current batch of releases, so that a repeat is skipped.
  bool observed : 1 = false;     // Named as a victim in observe-only mode.
  Fate fate = Fate::running;
  Time granted;
  // The container's recent peak use, or its size until that is known.
  int64_t expected_memory_mb = 0;
  int64_t expected_milli_vcores = 0;
  uint32_t place_on_node = 0;
  uint32_t place_in_application = 0;

  Reservation* victim_of = nullptr;
  Time deadline;

  const Resources& size() const { return terms->size; }
};

// What a set of nodes adds to an application's view.
struct NodeSums {
  int64_t count = 0;
  Resources capacity;
  int64_t slots = 0;  // For containers of the minimum size.
  Resources room;

  void add(const NodeSums& other, int64_t sign) {
    count += sign * other.count;
    capacity += other.capacity * sign;
    slots += sign * other.slots;
    room += other.room * sign;
  }
};

struct SumsByKind {
  NodeSums agents;
  NodeSums stock;

  NodeSums& of(NodeKind kind) { return kind == NodeKind::agent ? agents : stock; }
  const NodeSums& of(NodeKind kind) const { return kind == NodeKind::agent ? agents : stock; }
};

// A host or a rack.
struct Place {
  std::vector<Node*> nodes;
  WaitList parked;
  std::map<const Partition*, SumsByKind> sums;  // Kept for racks only.
};

struct Node {
  NodeSpec spec;
  // A grant or a release reads everything from the last flags of `spec` down to `free`. Keep those
  // fields together: they are prefetched as one range.
  NodeId id{};
  bool grown = false;
  bool may_promote = false;
  bool headroom_stale = false;
  Partition* partition = nullptr;
  size_t slot = 0;
  Place* host = nullptr;
  Place* rack = nullptr;
  std::vector<Allocation*> containers;
  // Any number of preemption's claims, or else one ordinary reservation.
  std::vector<Reservation*> reservations;
  int64_t opportunistic_containers = 0;
  int64_t expected_memory_mb = 0;
  int64_t expected_milli_vcores = 0;
  // The earliest grant time of the containers released here since the last pass.
  Time oldest_ended = Time::max();
  Resources free;  // Capacity, less guaranteed containers and reservations.

  Resources reserved;
  Resources claimed;  // The part of `reserved` that preemption is clearing.
  Resources opportunistic;
  Resources masters;
  Resources leaving;
  // The values last added to its partition's and rack's sums, so that they can be taken off again.
  int64_t headroom_slots = 0;
  Resources headroom_room;
  Resources unreported;
  Resources closed;

  Time unreservable_until;
  Duration longest_run{};  // Of the containers that have ended here.
  Resources lasting;
  Time lasting_until = Time::min();  // When `lasting` must be counted again.

  Resources unallocated() const { return free + reserved; }
};

// The nodes of one label.
struct Partition {
  std::string label;
  bool shared = false;
  std::array<Lane, kLaneKinds> lanes;
  Resources size;
  Measure measure;
  bool resized = true;
  bool node_returned = false;

  std::vector<Node*> nodes;  // By slot; null where one has left.
  std::vector<size_t> vacant_slots;
  int64_t node_count = 0;
  ShapeTable shapes;
  size_t asks_since_indexing = 0;
  NodeIndex by_free_room;
  NodeIndex by_opportunistic_room;
  NodeIndex by_capacity;

  // Reservations that any node with room can serve, oldest first.
  std::array<std::map<uint64_t, Reservation*>, kMaxShapes> reservations;
  ShapeSet reserved_shapes = 0;
  std::vector<Reservation*> reservations_without_node;
  std::optional<Time> last_lapse;
  // How many more asks the search for overdue ones may look at in the current second.
  int64_t looks_left = 0;
  Time looks_renewed_at;

  SumsByKind sums;
  Resources unreported;  // What late nodes may hold that the ledger lacks.
  Resources closed;      // The size of nodes that take no work, less their masters.
  int64_t nodes_with_masters = 0;
  // When a master that is kept off the last node clear of masters may take that node after all.
  std::optional<Time> spared_until;

  Lane& lane(LaneKind kind) { return lanes[static_cast<size_t>(kind)]; }
  const Lane& lane(LaneKind kind) const { return lanes[static_cast<size_t>(kind)]; }
};

// A limit on running applications, and those that it holds back.
struct Turnstile {
  std::optional<int64_t> limit;
  int64_t running = 0;
  absl::btree_map<Seniority, Application*> waiting;

  bool full() const { return limit && running >= *limit; }
};

// A user, across all queues.
struct Person {
  int64_t applications = 0;
  Turnstile turnstile;
};

// A user in one leaf.
struct Tenant {
  std::string name;
  Fraction weight = Fraction::whole(1);
  int64_t recovered_attempts = 0;
  int64_t applications = 0;
  Accounts<TenantAccount> accounts;
};

struct Queue {
  size_t position = 0;  // In Cluster::tree.
  uint64_t sequence = 0;
  Queue* parent = nullptr;
  // Copied from its QueueSpec, for the hot path.
  Ordering ordering = Ordering::fifo;
  int32_t priority = 0;
  double weight = 1;
  bool limits_users = false;
  bool limits_unknown = false;

  bool changed = false;
  Accounts<QueueAccount> accounts;
  std::map<std::string, Tenant, std::less<>> tenants;
  std::map<Seniority, Application*> applications;
  Turnstile turnstile;

  int64_t running_applications = 0;
  int64_t waiting_applications = 0;
  int64_t recovered_attempts = 0;
  absl::btree_multiset<Time> waits;  // Of a leaf's asks, or the oldest of each child.
  std::optional<Time> wait_known_to_parent;
};

enum class Obstacle { none, queue_maximum, nodes, locality, preemption };

// An ask's entry in the scheduling order of one lane.
struct Bid : Contender {
  Demand* demand = nullptr;
  ApplicationAccount* account = nullptr;
  ShapeSet shape = 0;
  Obstacle parked_by = Obstacle::none;
  Ticket ticket = 0;
  std::optional<Time> parked_until;

  Lane& lane() const { return *account->lane; }
};

// The state of an ask that has nodes to avoid.
struct Avoidance {
  std::vector<NodeId> nodes;  // The avoided nodes that it can do without, sorted.
  // Absent once it has waited so long that it takes any node. Time::max() while it waits for its
  // application's own tasks to end.
  std::optional<Time> until;
};

// An ask that wants at least one container.
struct Demand {
  Application* application = nullptr;
  Partition* partition = nullptr;
  uint64_t sequence = 0;
  Ask ask;  // Its `count` is what is still wanted, and `grants_seen` counts all grants so far.
  Resources need;                            // The part of its size that has to fit.
  absl::InlinedVector<AskBatch, 1> batches;  // Oldest first.
  absl::InlinedVector<Bid, 1> bids;          // The guaranteed lane's first.
  std::vector<Reservation*> reservations;
  std::unique_ptr<Avoidance> avoidance;  // Null unless it names nodes to avoid.
  bool master_cleared = false;
  bool ready = false;              // No limit on applications or masters holds it.
  bool unconfirmed = false;        // Reset, and not asked for again yet.
  bool beyond_preemption = false;  // The last round of preemption found no way to serve it.
  // How long its next reservation may go without progress.
  Duration patience = std::chrono::minutes(5);
  std::optional<Time> passed_up_nodes_since;
  Time last_granted;  // For a master, also set when it passes the master limits.
  // Until then, no node is searched for: the last search found lasting containers in the way on
  // all.
  Time without_prospect_until;

  Bid& bid() { return bids.front(); }
  const Bid& bid() const { return bids.front(); }
};

struct Application {
  enum class Phase { waiting, running, finished };
  enum class Counted { nowhere, waiting, running };

  ApplicationSpec spec;
  Seniority seniority;
  Phase phase = Phase::waiting;
  // One of its asks waits for its own tasks to end, rather than use a node that it avoids.
  bool waits_for_own_tasks = false;
  Queue* leaf = nullptr;
  Accounts<ApplicationAccount> accounts;
  std::vector<Allocation*> containers;
  absl::flat_hash_set<std::string> blacklist;
  // Most grants and releases read only the fields above, so only those are prefetched.
  Tenant* tenant = nullptr;
  Person* person = nullptr;
  absl::btree_map<AskId, std::unique_ptr<Demand>> demands;
  absl::flat_hash_map<AskId, int64_t> grants_of_idle_asks;
  absl::InlinedVector<Partition*, 1> partitions_asked;

  Turnstile* turnstile = nullptr;  // The limit that holds it back, if any.
  int64_t masters_waiting = 0;
  Counted counted = Counted::nowhere;  // In its queues' figures.
  bool was_reset = false;
};

enum class Grounds {
  queue_guarantee,
  queue_balance,  // Its part of what others borrow, beyond its guarantee.
  minimum_share,
  fair_share,
  priority,
  user_limit,
  application_share,
};
constexpr bool is_within_queue(Grounds grounds) { return grounds >= Grounds::priority; }

// Room kept for one container of an ask. With grounds it is a claim, which preemption is clearing.
struct Reservation {
  uint64_t sequence = 0;
  Demand* demand = nullptr;
  Node* node = nullptr;
  QueueAccount* saving_in = nullptr;  // Set while it waits for room under that queue's maximum.
  Duration patience{};                // How long it may go without progress before it lapses.
  double least_shortfall = 0;
  Time progressed;
  Time review_at;

  std::optional<Grounds> grounds;
  std::vector<Allocation*> victims;
  // Text for the victims' notices, if ideal shares or a parent's share decided the claim.
  std::string ideal_shares;
  // False: it relies on the room that other claims' victims leave over.
  bool named_victims = false;
  // Its victims' queues may end below their floors, by less than one container.
  bool below_floors = false;
};

struct PreemptionClock {
  std::optional<Time> last_round;
  std::optional<Time> starvation_due;
  uint64_t changes_seen = 0;
  bool saw_demand = false;
};

struct Cluster {
  std::shared_ptr<const QueuePlan> plan;
  QueueTree tree;  // The plan's, with dynamic and draining queues.
  Time now;
  bool recovering = false;
  ContainerId next_container;
  uint64_t next_sequence = 1;
  uint64_t changes = 0;  // Counts the changes that preemption may have to react to.
  size_t passes = 0;
  size_t budget = 0;
  Decisions decisions;

  std::vector<std::unique_ptr<Partition>> partitions;  // The default one first.
  absl::flat_hash_map<std::string, Partition*> partitions_by_label;
  std::vector<std::unique_ptr<Queue>> queues;  // By position.
  std::vector<std::unique_ptr<Node>> nodes;    // By NodeId; null once removed.
  absl::flat_hash_map<std::string, NodeId> node_ids;
  std::map<std::string, Place, std::less<>> hosts;
  std::map<std::string, Place, std::less<>> racks;
  std::array<absl::btree_map<int64_t, int64_t>, kMaxResourceTypes> nodes_by_amount;
  std::map<std::string, Person, std::less<>> people;
  absl::flat_hash_map<ApplicationId, std::unique_ptr<Application>> applications;
  absl::flat_hash_map<ContainerId, std::unique_ptr<Allocation>> containers;
  absl::node_hash_set<ContainerTerms> container_terms;
  absl::btree_map<uint64_t, std::unique_ptr<Reservation>> reservations;
  absl::flat_hash_map<Ticket, Bid*> parked;
  WaitList parked_for_preemption;
  absl::btree_map<uint64_t, Demand*> avoiders;  // By sequence.
  Spares<Allocation> spare_containers;
  Spares<Demand> spare_demands;
  Spares<Reservation> spare_reservations;

  // What has changed, and has yet to be acted on.
  std::vector<ContainerId> releases;
  Worklist<Node, &Node::grown> grown_nodes;
  Worklist<Node, &Node::may_promote> promotion_nodes;
  Worklist<Node, &Node::headroom_stale> headroom_nodes;
  Worklist<QueueAccount, &QueueAccount::relieved> relieved_queues;
  Worklist<QueueAccount, &QueueAccount::users_changed> user_reviews;
  Worklist<QueueAccount, &QueueAccount::masters_changed> master_reviews;
  Worklist<QueueAccount, &QueueAccount::watches_siblings> master_watchers;
  Worklist<Application, &Application::was_reset> reset_applications;
  Worklist<Queue, &Queue::changed> changed_queues;
  absl::btree_map<Seniority, Application*> admission_candidates;
  absl::btree_set<std::string> removed_queues;
  std::set<std::string> expired_queues;  // Dynamic ones that go once they are empty.
  bool fair_shares_stale = false;
  absl::btree_set<uint64_t> avoiders_to_judge;
  bool avoidances_stale = false;  // Nodes have changed, so all of `avoiders` must be judged again.
  bool released_since_master_review = false;
  // A master waits because all leaves' masters together would leave tasks too little room.
  bool masters_crowd = false;

  // Timers, from which a pass works out when the next one is due.
  absl::btree_set<std::pair<Time, Ticket>> parked_until;
  absl::btree_set<std::pair<Time, uint64_t>> reservation_reviews;
  absl::btree_set<std::pair<Time, uint64_t>> avoidance_ends;
  absl::btree_set<std::pair<Time, ContainerId>> victim_deadlines;
  Time next_fair_shares;
  Time next_master_review;
  std::optional<Time> crowding_ends;
  PreemptionClock preemption;

  const QueueSpec& spec(const Queue& queue) const { return tree[queue.position]; }
  Resources need(const Resources& size) const { return need_of(plan->calculator, size); }
  bool has_budget() const { return decisions.grants.size() < budget; }
};

}  // namespace heddle::engine
