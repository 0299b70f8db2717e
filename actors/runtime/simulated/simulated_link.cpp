#include "actors/runtime/simulated/simulated_link.h"

#include "messages/internal/runtime.capnp.h"

namespace heddle {

struct SimulatedLink::End {
  Host& host;
  Address actor;
  Tap tap;
  Time last_arrival{};
};

SimulatedLink::SimulatedLink(Simulation& simulation, Host& manager, const Address& node,
                             Host& agent, const Tap& tap)
    : address_(ActorKind::link, node.name()),
      manager_(std::make_shared<End>(End{manager, node})),
      agent_(std::make_shared<End>(End{agent, Address(ActorKind::agent, node.name()), tap})) {
  const auto toward = [&simulation, link = address_](const std::weak_ptr<End>& end) -> Port {
    return [&simulation, link, end](const Address& /*from*/, const Message& message) {
      Time& arrival = end.lock()->last_arrival;
      arrival = std::max(arrival, simulation.now() + Duration(100 + simulation.random() % 200));
      simulation.after(arrival - simulation.now(), [link, end, message] {
        const auto open = end.lock();
        if (!open) return;
        if (open->tap) open->tap(message);
        open->host.post(link, open->actor, message);
      });
    };
  };
  manager.open_port(address_, toward(agent_));
  agent.open_port(address_,
                  [tap, send = toward(manager_)](const Address& from, const Message& message) {
                    if (tap) tap(message);
                    send(from, message);
                  });
  for (const auto& end : {manager_, agent_}) {
    end->host.post(address_, end->actor, Message::make<wire::LinkUp>());
  }
}

SimulatedLink::~SimulatedLink() {
  for (const auto& end : {manager_, agent_}) {
    end->host.close_port(address_);
    end->host.post(address_, end->actor, Message::make<wire::LinkDown>());
  }
}

}  // namespace heddle
