#pragma once

#include "messages/link/keys.capnp.h"
#include "messages/message.h"

namespace heddle::fuzz {

// Key 7 and, before it, key 6. The next key is absent, and so reads as key 0 with no secret.
inline wire::KeyRing::Reader key_ring() {
  static const Message ring = Message::make<wire::KeyRing>([](wire::KeyRing::Builder out) {
    out.getPrevious().setId(6);
    out.getPrevious().setSecret(kj::StringPtr("the older secret").asBytes());
    out.getCurrent().setId(7);
    out.getCurrent().setSecret(kj::StringPtr("the newer secret").asBytes());
  });
  return ring.as<wire::KeyRing>();
}

}  // namespace heddle::fuzz
