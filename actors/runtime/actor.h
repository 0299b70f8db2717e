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

enum class OnCrash { restart, end_process };

enum class LogLevel { debug, info, warning, error };

class Context {
 public:
  virtual ~Context() = default;

  virtual const Address& self() const = 0;
  // Differs for every start of an actor in this process, and only grows.
  virtual uint32_t incarnation() const = 0;

  // In order for each pair of actors. False if nothing has that address.
  virtual bool send(const Address& to, Message message) = 0;
  // To itself. It cannot be cancelled, but dies with this incarnation; no fault drops it.
  virtual void send_after(Duration delay, Message message) = 0;

  // False, with no effect, if the address is taken. The address takes messages at once.
  virtual bool spawn(const Address& address, ActorFactory factory) = 0;
  virtual bool exists(const Address& address) const = 0;
  // In order of name. It scans the process, so it is for restarts and reloads only.
  virtual std::vector<Address> all_of(ActorKind kind) const = 0;
  // Ends this actor when the handler returns. Whatever is in its mailbox is lost.
  virtual void stop() = 0;
  // The same, but nothing is lost: if mail or a timer comes first, it goes on until it asks again.
  virtual void stop_if_idle() = 0;
  // Ends the process in good order, with exit status 1.
  virtual void fail_process(std::string_view reason) = 0;

  // Never goes back.
  virtual Time now() const = 0;
  virtual uint64_t random() = 0;
  virtual void log(LogLevel level, std::string_view text) = 0;

  // For the faults that only the actor can carry out: the wire::Fault of this kind that strikes it
  // now, or null. It is also sent each of these as it begins.
  virtual Message injected(wire::FaultKind /*kind*/) { return {}; }
};

}  // namespace heddle
