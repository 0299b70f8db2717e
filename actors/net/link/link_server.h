#pragma once

#include <kj/async-io.h>

#include <list>

#include "actors/net/link/leadership.h"
#include "actors/net/link/link_greeter.h"
#include "actors/net/link/link_ports.h"
#include "actors/net/sockets/byte_budget.h"

namespace heddle {

// The manager's side of every agent's link. Each is a port at Address(link, node name), which
// posts LinkUp, the agent's messages and LinkDown to the actor that `actor_of` gives.
class LinkServer {
 public:
  using ActorOf = std::function<Address(std::string_view node)>;

  // Starts as a standby, which leaves joins unanswered until lead(). Without `tls` it serves
  // loopback only.
  LinkServer(Host& host, std::shared_ptr<LinkTls> tls, const LinkLimits& limits = {});

  // Call it only once, from any thread.
  void lead(const Leadership& leadership, ActorOf actor_of);

  // On any I/O thread. `distrust` is what to tell this peer if it comes without a certificate:
  // TrustedNetworks::refusal().
  kj::Promise<void> serve(kj::Own<kj::AsyncIoStream> stream, kj::Timer& timer,
                          const std::string& peer, std::optional<std::string> distrust);

 private:
  struct Joining;
  class Gate;

  kj::Promise<void> converse(LinkGreeter::Greeted greeted, kj::Timer& timer,
                             const std::string& peer, std::optional<std::string> refusal);
  kj::Promise<void> admit(Joining joining, kj::Timer& timer);
  kj::Promise<void> until_leading();
  kj::Promise<bool> is_held_by_another(const Joining& joining, kj::Timer& timer);
  std::optional<Leadership> leadership();
  void log_refusal(const std::string& peer, const std::string& reason);

  const LinkLimits limits_;
  LinkPorts ports_;
  LinkGreeter greeter_;
  ConnectionQuota strangers_;
  ByteBudget arriving_;

  std::mutex mutex_;
  std::optional<Leadership> leadership_;
  ActorOf actor_of_;  // Set with leadership_, and then constant.
  std::list<kj::Own<kj::CrossThreadPromiseFulfiller<void>>> held_joins_;
  Time refusals_since_{};
  int refusals_ = 0;
};

}  // namespace heddle
