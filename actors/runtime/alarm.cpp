#include "actors/runtime/alarm.h"

#include "messages/internal/runtime.capnp.h"

namespace heddle {

namespace {

const Message& tick_message() {
  static const Message kTick = Message::make<wire::Tick>();
  return kTick;
}

}  // namespace

void Alarm::set_for(Time when) {
  if (!pending_.empty() && pending_.back() <= when) return;
  pending_.push_back(when);
  context_.send_after(std::max(when - context_.now(), Duration::zero()), tick_message());
}

Timeout Alarm::set_while_held(Time when) {
  return context_.send_unless_dropped(std::max(when - context_.now(), Duration::zero()),
                                      tick_message());
}

void Alarm::rang() {
  const Time now = context_.now();
  while (!pending_.empty() && pending_.back() <= now) pending_.pop_back();
}

}  // namespace heddle
