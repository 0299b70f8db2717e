#pragma once

#include <optional>

#include "actors/runtime/address.h"
#include "messages/message.h"

namespace heddle {

// What a host brings to an actor's cell.
struct Delivery {
  enum class Kind : uint8_t { mail, timer, wake };

  Kind kind = Kind::wake;
  uint32_t incarnation = 0;  // Of the actor that set the timer.
  std::optional<Address> from;
  Message message;
};

}  // namespace heddle
