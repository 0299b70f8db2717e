#pragma once

#include <kj/async-io.h>

#include <functional>
#include <list>
#include <mutex>

#include "actors/net/authenticator.h"
#include "actors/net/link/leadership.h"
#include "actors/net/link/link_limits.h"
#include "actors/net/link/link_ports.h"
#include "actors/net/sockets/byte_budget.h"
#include "actors/net/sockets/connection_quota.h"

namespace heddle {

// The manager's side of every agent's link. Each is a port at Address(link, node name), which
// posts LinkUp, the agent's messages and LinkDown to the actor that `actor_of` gives.
class LinkServer {
 public:
  using ActorOf = std::function<Address(std::string_view node)>;

  // Starts as a standby, which leaves joins unanswered until lead(). `authenticator` must outlive
  // this object.
  LinkServer(Host& host, const Authenticator& authenticator, const LinkLimits& limits = {});

  // Call it only once, from any thread.
  void lead(const Leadership& leadership, ActorOf actor_of);

  // On any I/O thread. The promise lasts as long as the connection.
  kj::Promise<void> serve(OwnStream socket, kj::Timer& timer, const std::string& address);

 private:
  struct Joining;
  class Gate;

  kj::Promise<void> await_join(Accepted accepted, kj::Timer& timer, const std::string& address);
  kj::Promise<void> admit(Joining joining, kj::Timer& timer);
  kj::Promise<void> until_leading();
  kj::Promise<bool> is_held_by_another(const Joining& joining, kj::Timer& timer);
  std::optional<Leadership> leadership();
  void log_refusal(const std::string& address, const std::string& reason);

  const LinkLimits limits_;
  LinkPorts ports_;
  const Authenticator& authenticator_;
  ConnectionQuota untrusted_;
  ByteBudget arriving_;

  std::mutex mutex_;
  std::optional<Leadership> leadership_;
  ActorOf actor_of_;  // Set with leadership_, and then constant.
  std::list<kj::Own<kj::CrossThreadPromiseFulfiller<void>>> held_joins_;
  Time refusals_since_{};
  int refusals_ = 0;
};

}  // namespace heddle
