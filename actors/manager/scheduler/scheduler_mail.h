#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "actors/manager/conversation.h"
#include "actors/manager/node_directory.h"
#include "actors/manager/scheduler/held_changes.h"
#include "actors/manager/sessions/sessions.h"
#include "policies/model/scheduling.h"

namespace heddle {

// The scheduler actor's ends of its conversations, and what waits to be said in each.
//
// Nodes and applications talk through here. A node and an application seldom have two containers in
// common, so a message between them would carry one. Instead, an application's news is held until
// its master polls, and a stock node's until it reports. Agents and jobs of `heddle run` make no
// such calls, so theirs is held for a moment, and their grants not at all.
class SchedulerMail {
 public:
  struct Peer {
    Address address;
    Hearer hearer;
    std::vector<Container> grants;
    std::vector<ContainerId> promotions;
    bool is_to_be_answered = false;
    bool is_to_be_confirmed = false;
    Time held_until = Time::max();  // While anything is held.
  };
  struct NodePeer : Peer {
    std::optional<NodeId> id;  // While it is a member.
    uint64_t generation = 0;
    NodeTraits traits;
    int64_t drain_deadline = 0;
    const NodeListing* listing = nullptr;          // Once it has been a member.
    wire::NodeState state = wire::NodeState::NEW;  // As masters were last told.
    std::vector<ContainerId> committed;
  };
  struct ApplicationPeer : Peer {
    ApplicationId id;
    std::string queue;
    std::optional<NodeKind> node_kind;
    std::vector<std::string> needs;
    bool finished = false;
    bool polls = false;             // Whether it had a session when its news began to be held.
    std::vector<uint64_t> masters;  // Each attempt's master container.
    std::optional<uint64_t>
        node_changes_seen;  // Set while the application waits for a ClusterStatus.
    std::optional<std::vector<Container>> ledger;
    std::vector<Container> found;
    std::vector<Preemption> preemptions;
    std::vector<ContainerId> lost;
    HeldChanges changes;
  };
  using ClusterStatusWriter =
      std::function<void(ApplicationId, const ApplicationPeer&, wire::ClusterStatus::Builder)>;

  SchedulerMail(Context& context, Alarm& alarm, const NodeDirectory& directory, Sessions& sessions,
                ClusterStatusWriter write_cluster_status)
      : context_(context),
        alarm_(alarm),
        directory_(directory),
        sessions_(sessions),
        write_cluster_status_(std::move(write_cluster_status)),
        receipts_(context, alarm) {}

  NodePeer& node(const Address& address);
  void set_node_id(NodePeer& node, NodeId id);
  const NodePeer& node(NodeId id) const { return *nodes_by_id_.at(static_cast<size_t>(id)); }
  ApplicationPeer& application(ApplicationId id);
  // Empty if it is not known.
  std::string queue_of(ApplicationId id) const;

  // These return the peer, and mark it to be answered by the next flush().
  NodePeer& answer(const Address& address) { return answer(node(address)); }
  NodePeer& answer(NodeId id) { return answer(*nodes_by_id_.at(static_cast<size_t>(id))); }
  ApplicationPeer& answer(ApplicationId id) { return answer(application(id)); }

  // These go with the next answer, or when they have been held long enough.
  void add_grant(const Container& container);
  void pass_on(const NodePeer& from, capnp::List<wire::ContainerChange>::Reader changes);
  void pass_on(capnp::List<wire::CommittedOutcome>::Reader outcomes);

  // Fetches both peers into the cache, for an add_grant() that follows soon.
  void prefetch(NodeId node, ApplicationId application);

  void take_receipt(const Address& from, wire::Stamp::Reader stamp);
  void flush();
  void tick();

 private:
  // Peers in the order in which their time is up. One that has been answered meanwhile is passed
  // over.
  template <class Key>
  struct Holds {
    Duration longest;
    std::deque<std::pair<Time, Key>> deadlines;
  };

  NodePeer& answer(NodePeer& peer);
  ApplicationPeer& answer(ApplicationPeer& peer);
  void hold(NodePeer& peer);
  void hold(ApplicationPeer& peer);
  template <class Key>
  void begin_hold(Peer& peer, Key key, Holds<Key>& holds);
  template <class Key>
  void end_holds(Holds<Key>& holds);
  NodePeer* find(NodePeer* node) { return node; }
  ApplicationPeer* find(ApplicationId id);
  NodePeer* find_listed(uint32_t number);
  void add_committed(uint32_t node, ContainerId container);
  template <class Key>
  void ask_for_receipts(std::vector<Key>& unconfirmed);
  void send(NodePeer& peer, bool wants_receipt);
  void send(ApplicationPeer& peer, bool wants_receipt);
  void send_changes(ApplicationPeer& peer);

  static constexpr Duration kBriefHold = std::chrono::milliseconds(2);
  // Over the usual second between calls, and well under the time after which a node repeats an
  // outcome.
  static constexpr Duration kLongestHold = std::chrono::milliseconds(1200);

  Context& context_;
  Alarm& alarm_;
  const NodeDirectory& directory_;
  Sessions& sessions_;
  ClusterStatusWriter write_cluster_status_;
  Backoff receipts_;
  std::deque<NodePeer> nodes_;
  absl::flat_hash_map<Address, NodePeer*> nodes_by_address_;
  std::vector<NodePeer*> nodes_by_id_;
  std::vector<NodePeer*> nodes_by_number_;
  absl::node_hash_map<ApplicationId, ApplicationPeer> applications_;
  std::vector<NodePeer*> nodes_to_answer_;
  std::vector<ApplicationId> applications_to_answer_;
  std::vector<NodePeer*> nodes_to_confirm_;
  std::vector<ApplicationId> applications_to_confirm_;
  Holds<NodePeer*> agent_holds_{kBriefHold};
  Holds<NodePeer*> stock_holds_{kLongestHold};
  Holds<ApplicationId> job_holds_{kBriefHold};
  Holds<ApplicationId> master_holds_{kLongestHold};
};

}  // namespace heddle
