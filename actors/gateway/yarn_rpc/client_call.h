#pragma once

#include "actors/gateway/manager_calls.h"
#include "actors/net/rpc/rpc_server.h"
#include "messages/public/client.capnp.h"

// The manager's answers to a Hadoop caller, with refusals as Hadoop's errors.
namespace heddle::hadoop {

std::string_view error_class_of(wire::Refusal::Reader refusal);
// Returns `answer`, or throws Hadoop's error for it if it is a refusal.
Message unless_refused(const Message& answer);

// One call on the client protocol, from a caller who has been identified.
struct ClientCall {
  ManagerCalls& manager;
  kj::Timer& timer;
  Principal caller;

  kj::Promise<Message> ask(const Message& request) const;
};

// The handler of a method of the client protocol.
using ClientAnswer = std::function<kj::Promise<std::string>(const ClientCall&, const Call&)>;
Handler client_method(ManagerCalls& manager, ClientAnswer answer);

// Handlers for methods of Hadoop's that Heddle lacks. They throw a YarnException, since with HA a
// client that is told "no such method" keeps failing over for a quarter of an hour.
Methods absent_methods(std::initializer_list<const char*> names);

Message nodes_request();

}  // namespace heddle::hadoop
