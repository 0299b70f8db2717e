#pragma once

#include <map>
#include <set>

#include "actors/agent/container_record.h"
#include "actors/agent/containers/agent_containers.h"
#include "actors/runtime/actor.h"
#include "actors/runtime/address.h"
#include "messages/message.h"
#include "policies/model/ids.h"

namespace heddle {

// Handles what applications' masters ask of the agent through the container protocol, and publishes
// the keys with which their tokens are checked.
class MasterCalls {
 public:
  MasterCalls(Context& context, Machine& machine, AgentContainers& containers)
      : context_(context), machine_(machine), containers_(containers) {}

  // Call after the containers have been restored.
  void restore();
  void take_keys(const Message& keys);
  void take_offer(Message offer) { offer_ = std::move(offer); }
  // Refuses starts until the next take_keys(), which says which manager's grants are valid.
  void refuse_starts() { takes_starts_ = false; }
  void end_application(ApplicationId application);

  // A start that is accepted is answered only once its record is saved, in recorded().
  void start(const Address& caller, wire::StartContainer::Reader start);
  void recorded(const ContainerRecord& record);
  void inspect(const Address& caller, wire::InspectContainer::Reader inspect);

 private:
  using Outcome = wire::ContainerAnswer::Outcome;

  Outcome check_start(wire::StartContainer::Reader start) const;
  void answer(const Address& caller, Outcome outcome, const ContainerRecord* record = nullptr);
  // Keeps the key valid for this application until it ends, even after the manager has rolled its
  // keys. False if it was kept already.
  bool keep_key(ApplicationId application, const Message& key);
  void publish_keys();

  Context& context_;
  Machine& machine_;
  AgentContainers& containers_;
  Message offer_;  // The last wire::MachineOffer.
  Message keys_;   // The last wire::NodeKeys.
  bool takes_starts_ = false;
  std::map<ApplicationId, std::map<int32_t, Message>> kept_keys_;
  // The newest applications that have ended, whose starts are refused.
  std::set<ApplicationId> ended_;
  std::map<ContainerId, Address> unanswered_starts_;
};

// The port to which the agent sends wire::AcceptedKeys, whenever they change.
inline Address accepted_keys_address() { return Address(ActorKind::client, "keys"); }

}  // namespace heddle
