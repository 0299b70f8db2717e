#pragma once

#include <kj/timer.h>

#include "actors/gateway/reply_ports.h"
#include "actors/gateway/user_groups.h"
#include "actors/manager/front_door.h"

namespace heddle {

struct CallPace {
  Duration first_repeat = std::chrono::seconds(2);
  Duration answer_within = std::chrono::seconds(10);
};

// How any of the gateway's services puts a question to the manager's actors, from any I/O thread.
class ManagerCalls {
 public:
  ManagerCalls(FrontDoor& door, ReplyPorts& reply_ports, UserGroups& groups, CallPace pace = {})
      : door_(door), reply_ports_(reply_ports), groups_(groups), pace_(pace) {}

  // `proxy_for` is empty unless `user` acts as another.
  kj::Promise<Caller> identify(const std::string& user, const std::string& proxy_for,
                               const std::string& peer);

  // Repeats the request until it is answered. If it is not in time, the answer is a wire::Reply
  // with a retriable refusal. Requests that need no caller take an empty one.
  kj::Promise<Message> ask(kj::Timer& timer, const Caller& caller, const Message& request);
  // The same for a message to a node's actor, which answers its sender.
  kj::Promise<Message> ask_node(kj::Timer& timer, std::string_view node, const Message& message);

  const Environment& environment() const { return door_.environment(); }

 private:
  using Send = std::function<void(const Address& reply_to)>;

  kj::Promise<Message> await(kj::Timer& timer, Send send);

  FrontDoor& door_;
  ReplyPorts& reply_ports_;
  UserGroups& groups_;
  const CallPace pace_;
};

}  // namespace heddle
