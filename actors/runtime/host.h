#pragma once

#include <array>
#include <functional>

#include "actors/runtime/actor.h"

namespace heddle {

// An address that is served by a callback instead of an actor. The callback runs on the sender's
// thread, so it should only pass the message on.
using Port = std::function<void(const Address& from, const Message& message)>;

// One process's actors, as seen from outside them: by start-up code, sockets and worker threads.
// Any thread may call it.
class Host {
 public:
  virtual ~Host() = default;

  // False, with no effect, if the address is taken.
  virtual bool spawn(const Address& address, ActorFactory factory,
                     OnCrash on_crash = OnCrash::restart) = 0;
  // False if nothing has that address.
  virtual bool post(const Address& from, const Address& to, Message message) = 0;
  virtual std::vector<Address> all_of(ActorKind kind) const = 0;

  // Replaces any port at that address. A port may still be called after it is replaced or closed,
  // by a post() that was already under way.
  virtual void open_port(const Address& address, Port port) = 0;
  virtual void close_port(const Address& address) = 0;

  // Messages sent to actors of this kind and not yet handled, their own timers aside. It is counted
  // outside the actors, so it is right while they are stuck.
  virtual int64_t mailbox_depth(ActorKind kind) const = 0;
  virtual Time now() const = 0;
  virtual void log(LogLevel level, std::string_view text) = 0;
};

}  // namespace heddle
