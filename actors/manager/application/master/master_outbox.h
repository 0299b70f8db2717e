#pragma once

#include <absl/container/btree_set.h>

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "actors/manager/application/workload.h"
#include "actors/manager/live_keys.h"
#include "messages/internal/yarn.capnp.h"

namespace heddle {

// The news that waits for a master's next call, and the replies that carry it.
class MasterOutbox {
 public:
  static constexpr size_t kMostCompletionsInReply = 10'000;

  MasterOutbox(const ApplicationParts& parts, const LiveKeys& keys, Duration launch_expiry)
      : parts_(parts), keys_(keys), launch_expiry_(launch_expiry) {}

  // Takes the headroom and the nodes' changes.
  void take_answer(wire::ApplicationAnswer::Reader answer);
  void add_promoted(ContainerId id) { promoted_.push_back(id); }
  // An earlier attempt's container is passed on only once confirm_inherited() finds that its node
  // has reported it.
  void add_inherited(ContainerId id) { unconfirmed_inherited_.push_back(id); }
  void confirm_inherited(uint32_t current_attempt);

  bool empty() const { return promoted_.empty() && inherited_.empty() && node_changes_.empty(); }

  // Each empties the outbox of what it carries.
  Message registration_reply(const NamedResources& maximum_allocation);
  Message allocate_reply(int32_t response_id, const ResourceTypes& types,
                         const std::vector<ContainerId>& granted,
                         const std::deque<ContainerId>& completed,
                         const absl::btree_set<ContainerId>& to_be_preempted);

 private:
  void write_live(
      const std::vector<ContainerId>& containers,
      const std::function<capnp::List<wire::GrantedContainer>::Builder(unsigned)>& init);
  void write_ended(ContainerId id, wire::EndedContainer::Builder out) const;

  const ApplicationParts& parts_;
  const LiveKeys& keys_;
  Duration launch_expiry_;
  // As in YARN, a master gets a node's token once for each key.
  uint64_t keys_version_ = 0;
  NodeSet nodes_with_tokens_;
  std::vector<ContainerId> promoted_;
  std::vector<ContainerId> unconfirmed_inherited_;
  std::vector<ContainerId> inherited_;
  Resources headroom_;
  int64_t nodes_ = 0;
  std::map<std::string, Message> node_changes_;
};

}  // namespace heddle
