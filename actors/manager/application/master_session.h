#pragma once

#include "actors/manager/application/ask_table.h"
#include "actors/manager/application/container_driver.h"
#include "actors/manager/queue/leaf_plan.h"

namespace heddle {

// The master protocol with one registered master: its asks and blacklist, and what waits to be told
// to it. None of this is stored; after a restart the master registers again, and repeats its asks.
class MasterSession {
 public:
  // `unacknowledged` holds the finished containers that no master has acknowledged. It outlives the
  // session, which erases entries as its master acknowledges them.
  MasterSession(const ApplicationParts& parts, wire::MasterSpec::Reader spec,
                ContainerDriver& driver, absl::btree_set<ContainerId>& unacknowledged,
                const Address& registrant);

  // Handles a retry of the registration. False if it is not a retry, but a second registration.
  bool take_registration(const Address& caller);
  // False if the call is refused, or is a retry. The caller handles the call's releases.
  bool take_allocate(const Address& caller, wire::Allocate::Reader allocate);
  // Answers the master's pending call if it can. Returns the containers granted in that answer.
  std::vector<ContainerId> answer_if_ready();
  void refuse_caller(const Message& refusal);

  AskTable& asks() { return asks_; }
  const AskTable& asks() const { return asks_; }
  void take_answer(wire::ApplicationAnswer::Reader answer);
  void tell_of_promotion(ContainerId id) { promoted_.push_back(id); }
  // Queues an earlier attempt's container to be reported to the master, once its node confirms it.
  void tell_of_inheritance(ContainerId id) { to_inherit_.push_back(id); }
  void follow_inheritance();

  // How many applications the cluster has, as the scheduler last said.
  int64_t applications() const { return applications_; }

  bool has_demand() const { return has_urgent_demand() || wants_outlook_; }
  void write_demand(wire::Demand::Builder out, bool snapshot);

 private:
  struct Waiter {
    Address caller;
    Time since;
    bool needs_scheduler = false;
  };

  bool has_urgent_demand() const { return asks_.has_changes() || blacklist_changed_; }
  const LeafPlan& queue();
  RunTerms terms_of(wire::AskRow::Reader row);
  void apply(wire::Allocate::Reader allocate);
  void acknowledge_last_reply();
  Message terms();
  Message allocation(const std::vector<ContainerId>& granted);
  void write_live(
      const std::vector<ContainerId>& containers,
      const std::function<capnp::List<wire::GrantedContainer>::Builder(unsigned)>& init) const;

  const ApplicationParts parts_;
  const wire::MasterSpec::Reader spec_;
  ContainerDriver& driver_;
  absl::btree_set<ContainerId>& unacknowledged_;
  LeafPlan queue_;

  Address registrant_;
  std::optional<Waiter> waiter_;
  Message terms_reply_;         // Null until the registration is answered.
  bool terms_arrived_ = false;  // False if the gateway had given up on the call before the reply.
  Message last_reply_;
  int32_t response_id_ = 0;

  AskTable asks_;
  std::set<std::string> blacklist_;
  bool blacklist_changed_ = false;
  std::vector<ContainerId> promoted_;
  std::vector<ContainerId> to_inherit_;
  std::vector<ContainerId> inherited_;

  bool wants_outlook_ = true;
  Time outlook_asked_{};
  Resources headroom_;
  int64_t nodes_ = 0;
  int64_t applications_ = 1;
  std::optional<Resources> largest_node_;
  uint64_t node_changes_seen_ = 0;
  std::map<std::string, Message> node_changes_;
};

}  // namespace heddle
