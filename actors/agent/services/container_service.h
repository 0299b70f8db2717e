#pragma once

#include "actors/agent/services/token_checks.h"
#include "actors/net/reply_ports.h"
#include "actors/net/rpc/call.h"
#include "actors/security/tokens/digest_md5.h"
#include "messages/internal/machine.capnp.h"

namespace heddle::hadoop {

// Turns the container protocol's calls into messages for the agent.
class ContainerService {
 public:
  ContainerService(Host& host, const std::string& node);

  // The results refer to this object, which must outlive them.
  Protocols protocols();
  TokenPasswords passwords() const;

 private:
  // One container's part of a call.
  struct Item;
  using Items = std::vector<Item>;

  kj::Promise<std::string> start(const Call& call);
  kj::Promise<std::string> stop(const Call& call);
  kj::Promise<std::string> signal(const Call& call);
  kj::Promise<std::string> statuses(const Call& call);

  static Item inspection(const pb::ContainerId& id, ApplicationId callers,
                         const std::function<void(wire::InspectContainer::Builder)>& add_order);
  Items inspections(const Call& call, bool stop) const;
  kj::Promise<Items> ask_agent(Items items, kj::Timer& timer, Duration patience);

  const Address agent_;
  const TokenChecks tokens_;
  ReplyPorts reply_ports_;
};

}  // namespace heddle::hadoop
