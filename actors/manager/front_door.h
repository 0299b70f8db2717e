#pragma once

#include <string>

#include "actors/runtime/address.h"
#include "messages/message.h"
#include "policies/admission/admission.h"

namespace heddle {

class Environment;

// Who sent a request. The gateway looks the groups up, as that can block.
struct Caller {
  User user;
  std::optional<User> proxy_for;
  std::string address;
};

// How the gateway reaches the manager's actors. Any thread may call it, and no call blocks.
class FrontDoor {
 public:
  virtual ~FrontDoor() = default;

  // Passes a request to the actor that owns the answer, which replies to `reply_to`. The request or
  // the reply may be lost, so the gateway retries until a reply comes. `request` is a
  // wire::Request, or a request from yarn.capnp or admin.capnp; any may be refused with a
  // wire::Reply.
  virtual void request(const Address& reply_to, const Caller& caller, const Message& request) = 0;

  // The settings and keys in force, which are immutable.
  virtual const Environment& environment() const = 0;

  // The actor that speaks with the agent of this name, started if need be.
  virtual Address node(std::string_view name) = 0;
};

}  // namespace heddle
