#pragma once

#include <string>
#include <string_view>

#include "messages/message.h"
#include "messages/public/client.capnp.h"

namespace heddle {

inline Message refusal_reply(std::string_view why, bool retriable, wire::RefusalKind kind) {
  return Message::make<wire::Reply>([&](wire::Reply::Builder reply) {
    auto refusal = reply.initRefusal();
    refusal.setMessage(std::string(why));
    refusal.setRetriable(retriable);
    refusal.setKind(kind);
  });
}

inline Message reply_refusal(std::string_view why,
                             wire::RefusalKind kind = wire::RefusalKind::OTHER) {
  return refusal_reply(why, false, kind);
}

// The client may try again.
inline Message reply_busy(std::string_view why, wire::RefusalKind kind = wire::RefusalKind::OTHER) {
  return refusal_reply(why, true, kind);
}

}  // namespace heddle
