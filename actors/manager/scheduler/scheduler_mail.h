#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include <deque>

#include "actors/manager/conversation.h"
#include "policies/model/scheduling.h"

namespace heddle {

// The scheduler actor's ends of its conversations, and what waits to be said in each. News gathers
// through a pass, and goes out as one answer to each node and application.
class SchedulerMail {
 public:
  struct Peer {
    Address address;
    Hearer hearer;
    std::vector<Container> grants;
    std::vector<ContainerId> promotions;
  };

  struct NodePeer : Peer {
    std::optional<NodeId> id;  // While it is a member.
    uint64_t generation = 0;
    NodeKind kind = NodeKind::agent;
    std::string rack;
    std::string http_address;
    wire::NodeState state = wire::NodeState::NEW;  // As masters were last told.
  };

  struct ApplicationPeer : Peer {
    std::string queue;
    std::optional<NodeKind> node_kind;
    bool finished = false;
    std::vector<uint64_t> masters;  // Each attempt's master container.
    std::optional<uint64_t>
        node_changes_seen;  // Set while the application waits for a ClusterStatus.
    std::optional<std::vector<Container>> ledger;
    std::vector<Container> found;
    std::vector<Preemption> preemptions;
    std::vector<ContainerId> lost;
  };

  using ClusterStatusWriter =
      std::function<void(ApplicationId, const ApplicationPeer&, wire::ClusterStatus::Builder)>;

  SchedulerMail(Context& context, Alarm& alarm, ClusterStatusWriter write_cluster_status)
      : context_(context),
        write_cluster_status_(std::move(write_cluster_status)),
        receipts_(context, alarm) {}

  NodePeer& node(const Address& address);
  void set_node_id(NodePeer& node, NodeId id);
  const NodePeer& node(NodeId id) const { return nodes_[positions_by_id_.at(id)]; }
  ApplicationPeer& application(ApplicationId id);
  // Empty if it is not known.
  std::string queue_of(ApplicationId id) const;

  // These return the peer, and mark it to be answered by the next flush().
  NodePeer& answer(const Address& node);
  NodePeer& answer(NodeId node);
  ApplicationPeer& answer(ApplicationId application);

  void take_receipt(const Address& from, wire::Stamp::Reader stamp);
  void flush();
  void tick();

 private:
  void send(size_t node, bool wants_receipt);
  void send(ApplicationId application, bool wants_receipt);
  static void write(const Container& grant, wire::Grant::Builder out);

  Context& context_;
  ClusterStatusWriter write_cluster_status_;
  Backoff receipts_;
  std::deque<NodePeer> nodes_;
  absl::flat_hash_map<Address, size_t> positions_by_address_;
  absl::flat_hash_map<NodeId, size_t> positions_by_id_;
  absl::flat_hash_map<ApplicationId, ApplicationPeer> applications_;
  absl::btree_set<size_t> nodes_to_answer_;
  absl::btree_set<ApplicationId> applications_to_answer_;
  absl::btree_set<size_t> nodes_to_confirm_;
  absl::btree_set<ApplicationId> applications_to_confirm_;
};

}  // namespace heddle
