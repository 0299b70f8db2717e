#include "actors/net/link/link_ports.h"

#include <algorithm>

#include "messages/internal/runtime.capnp.h"

namespace heddle {

std::optional<LinkPorts::Holder> LinkPorts::holder_of(const Address& port) {
  const std::lock_guard lock(mutex_);
  const auto found = holders_.find(port);
  if (found == holders_.end()) return std::nullopt;
  return found->second;
}

bool LinkPorts::attach(const Holder& holder) {
  const std::lock_guard lock(mutex_);
  release(holder.port, "a newer connection has taken its place");
  holders_.emplace(holder.port, holder);
  host_.open_port(holder.port, [outbox = holder.outbox](const Address&, const Message& message) {
    outbox->push(message);
  });
  return host_.post(holder.port, holder.actor, Message::make<wire::LinkUp>());
}

void LinkPorts::detach(const Holder& holder) {
  const std::lock_guard lock(mutex_);
  if (holds(holder)) release(holder.port, "the connection has ended");
}

bool LinkPorts::deliver(const Holder& holder, std::span<Message> messages) {
  const std::lock_guard lock(mutex_);
  return holds(holder) && std::ranges::all_of(messages, [&](Message& message) {
           return host_.post(holder.port, holder.actor, std::move(message));
         });
}

bool LinkPorts::holds(const Holder& holder) const {
  const auto found = holders_.find(holder.port);
  return found != holders_.end() && found->second.outbox == holder.outbox;
}

void LinkPorts::release(const Address& port, const std::string& reason) {
  const auto released = holders_.extract(port);
  if (released.empty()) return;
  host_.close_port(port);
  released.mapped().outbox->close(reason);
  host_.post(port, released.mapped().actor, Message::make<wire::LinkDown>());
}

}  // namespace heddle
