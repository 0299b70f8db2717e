#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "actors/runtime/address.h"
#include "messages/message.h"
#include "messages/public/values.capnp.h"
#include "policies/model/time.h"

namespace heddle {

class Context;

// A plain class that handles one message at a time, and reaches the world only through the Context
// that it was built with. An exception is a crash: the host builds it anew and starts it again.
class Actor {
 public:
  virtual ~Actor() = default;
  virtual void start() {}
  virtual void receive(const Address& from, const Message& message) = 0;
};

using ActorFactory = std::function<std::unique_ptr<Actor>(Context&)>;

using Timeout = std::shared_ptr<const void>;

enum class OnCrash { restart, end_process };

enum class LogLevel { debug, info, warning, error };

class Context {
 public:
  virtual ~Context() = default;

  virtual const Address& self() const = 0;
  // A number for this start of the actor. Every start of any actor in the process gets a higher
  // one.
  virtual uint32_t incarnation() const = 0;

  // Messages between one pair of actors arrive in order. False if nothing has that address.
  virtual bool send(const Address& to, Message message) = 0;
  // Sets a timer that delivers the message to this actor. It cannot be cancelled, but a crash
  // discards it. Injected faults never drop timers.
  virtual void send_after(Duration delay, Message message) = 0;
  // The same, but the actor is not woken if it has let go of the result by then. One that it lets
  // go of at the last moment may still arrive.
  [[nodiscard]] virtual Timeout send_unless_dropped(Duration delay, Message message) = 0;

  // Starts an actor, which can be sent messages at once. False, with no effect, if the address is
  // taken.
  virtual bool spawn(const Address& address, ActorFactory factory) = 0;
  virtual bool exists(const Address& address) const = 0;
  // Sorted by name. This scans every actor in the process, so keep it off hot paths.
  virtual std::vector<Address> all_of(ActorKind kind) const = 0;
  // Ends this actor when the handler returns. Whatever is in its mailbox is lost.
  virtual void stop() = 0;
  // Like stop(), but loses no mail: the actor ends only once its mailbox is empty. Handling another
  // message or timer cancels the request.
  virtual void stop_if_idle() = 0;
  // Ends the process in good order, with exit status 1.
  virtual void fail_process(std::string_view reason) = 0;

  // Monotonic, even if the wall clock is set back.
  virtual Time now() const = 0;
  virtual uint64_t random() = 0;
  virtual void log(LogLevel level, std::string_view text) = 0;

  // For injected faults that the actor must act out itself, such as a failing commit: returns the
  // wire::Fault of this kind that applies now, or null. The actor also receives each such fault as
  // a message when it begins.
  virtual Message injected(wire::FaultKind /*kind*/) { return {}; }
};

}  // namespace heddle
