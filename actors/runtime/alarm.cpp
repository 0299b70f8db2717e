#include "actors/runtime/alarm.h"

#include "messages/internal/runtime.capnp.h"

namespace heddle {

void Alarm::set_for(Time when) {
  if (!pending_.empty() && pending_.back() <= when) return;
  static const Message kTick = Message::make<wire::Tick>();
  pending_.push_back(when);
  context_.send_after(std::max(when - context_.now(), Duration::zero()), kTick);
}

void Alarm::rang() {
  if (!pending_.empty()) pending_.pop_back();
}

}  // namespace heddle
