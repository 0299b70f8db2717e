#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "actors/net/authenticator.h"
#include "actors/net/link/link_limits.h"
#include "actors/net/sockets/endpoint.h"
#include "actors/runtime/host.h"

namespace heddle {

struct AgentLinkSettings {
  std::vector<Endpoint> managers;
  std::string node;
  // Called on the link's thread when the leader, or every manager, turns this process away, with a
  // sentence that names the cause. The link goes on trying, slowly, until it is destroyed.
  std::function<void(const std::string& reason)> on_refusal;
  CredentialsPtr credentials;  // Required; see agent_credentials().
  LinkLimits limits;
  uint32_t version = kLinkVersion;
};

// The agent's side of the link, on a thread of its own: a port at Address(link, node), which posts
// LinkUp, the leader's messages and LinkDown to Address(agent, node). It stays connected to every
// manager, and moves to one that answers with a higher epoch. Destroy it before the host.
class AgentLink {
 public:
  AgentLink(Host& host, AgentLinkSettings settings);
  // The links of many agents of one host, which share the thread.
  AgentLink(Host& host, std::vector<AgentLinkSettings> agents);
  ~AgentLink();

 private:
  class Follower;
  struct Running;
  std::unique_ptr<Running> running_;
};

}  // namespace heddle
