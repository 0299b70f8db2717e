#pragma once

#include "actors/manager/application/workload.h"

namespace heddle {

// Brings an application's containers on their nodes into line with its committed state. It repeats
// each launch and stop until the node's news shows that it took effect.
class ContainerDriver {
 public:
  class Owner {
   public:
    // take_grant() and adopt() add the container to the state, or return false to have it stopped.
    virtual bool take_grant(wire::Grant::Reader grant) = 0;
    // For a container that the ledger or a node has, but the state lacks. It may have finished.
    virtual bool adopt(ContainerId /*id*/, ContainerRun /*found*/, bool /*finished*/) {
      return false;
    }

    virtual void container_promoted(ContainerId /*id*/) {}
    virtual void container_finished(ContainerId id) = 0;
    // After a restart: the node still holds the exit status of a container stored as finished.
    virtual void outcome_recovered(ContainerId /*id*/) {}
    // While true, the node must keep the container's exit status. The owner calls forget()
    // afterwards.
    virtual bool holds_outcome(ContainerId /*id*/) const { return false; }
    // The wire::Launch for containers on one node.
    virtual Message launch_of(const std::vector<ContainerId>& containers) const = 0;

   protected:
    ~Owner() = default;
  };

  ContainerDriver(const ApplicationParts& parts, Owner& owner);

  // Handles the nodes' news and ticks, and ignores other messages.
  void receive(const Address& from, const Message& message);
  void take_answer(wire::ApplicationAnswer::Reader answer);
  void committed(const std::vector<ContainerId>& containers);
  // Resends the unconfirmed launches and stops now, to every node or to one.
  void pursue(const std::optional<Address>& node = std::nullopt);

  void stop(ContainerId id, const StopReason& reason);
  void stop_unless_launched(ContainerId id);
  // Call it only once the application's end is committed; else a crash could make the containers'
  // ends look like failures.
  void stop_all();
  void forget(const std::vector<ContainerId>& containers);

  bool is_stopping(ContainerId id) const { return doomed_.contains(id); }
  // The containers that have notice of preemption.
  const absl::btree_set<ContainerId>& warned() const { return warned_; }
  bool idle() const { return state_.live_runs() == 0 && surplus_.empty(); }

 private:
  struct Placement {
    Address node;
    uint64_t node_generation;
  };

  void reconcile(capnp::List<wire::Grant>::Reader ledger);
  void take_found(wire::Grant::Reader grant);
  void give_back(wire::Grant::Reader grant);
  void promote(ContainerId id);
  void take_preemption(wire::ApplicationAnswer::Preemption::Reader preemption);
  void take_news(const Address& node, wire::ContainerNews::Reader news);
  // True if the node may forget the container.
  bool take_status(const Address& node, wire::ContainerStatus::Reader status);
  void take_status_of_live(ContainerId id, const ContainerRun& run, const Address& node,
                           wire::ContainerStatus::Reader status);
  void finish(ContainerId id, const StopReason& outcome, Time when);
  void lose(ContainerId id);
  bool may_forget(ContainerId id) const;
  void press(ContainerId id);
  void order(const std::vector<ContainerId>& containers);
  void order_stop(ContainerId id, const Placement& placement, const StopReason& reason,
                  bool unless_launched = false);

  Context& context_;
  const Environment& environment_;
  ApplicationState& state_;
  Owner& owner_;
  Backoff backoff_;
  bool stopping_all_ = false;
  // Launches and stops to repeat until the node confirms them.
  absl::btree_set<ContainerId> unconfirmed_;
  absl::btree_set<ContainerId> warned_;
  absl::btree_map<ContainerId, StopReason> doomed_;
  absl::btree_map<ContainerId, Placement> surplus_;  // Grants that nobody wants.
};

}  // namespace heddle
