#include "actors/gateway/reply_ports.h"

#include <fmt/core.h>

#include <cstdlib>

namespace heddle {

// Names go to agents and come back, so they must not repeat those of an earlier manager process.
ReplyPorts::ReplyPorts(Host& host) : host_(host), next_name_(to_micros(host.now())) {}

ReplyPorts::Opened ReplyPorts::open() {
  // An agent that has seen one name must not be able to answer another's call.
  const Address address(ActorKind::client, fmt::format("{}-{:x}", next_name_++, arc4random()));
  auto reply = kj::newPromiseAndCrossThreadFulfiller<Message>();
  // Any thread may fulfill it, and all calls but the first do nothing.
  const auto fulfiller =
      std::make_shared<kj::Own<kj::CrossThreadPromiseFulfiller<Message>>>(kj::mv(reply.fulfiller));
  host_.open_port(address, [fulfiller](const Address&, const Message& message) {
    (*fulfiller)->fulfill(Message(message));
  });
  return {address, reply.promise.attach(kj::defer([this, address] { host_.close_port(address); }))};
}

}  // namespace heddle
