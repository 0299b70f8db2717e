#pragma once

#include <kj/timer.h>

#include "actors/gateway/log_aggregation.h"
#include "actors/manager/environment.h"
#include "actors/manager/front_door.h"
#include "actors/net/reply_ports.h"
#include "actors/net/rpc/identity.h"
#include "actors/security/submitter_tokens.h"
#include "actors/security/user_groups.h"
#include "policies/model/ids.h"

namespace heddle {

struct CallPace {
  Duration first_repeat = std::chrono::seconds(2);
  Duration answer_within = std::chrono::seconds(10);
};

// Sends requests from the gateway's services to the manager's actors. Any I/O thread may use it.
class ManagerCalls {
 public:
  // `token_service` comes from client_token_service().
  ManagerCalls(FrontDoor& door, ReplyPorts& reply_ports, UserGroups& groups, CallPace pace = {},
               std::string token_service = {},
               std::shared_ptr<LogReports> log_reports = std::make_shared<LogReports>())
      : door_(door),
        reply_ports_(reply_ports),
        groups_(groups),
        pace_(pace),
        tokens_(door.keys(), std::move(token_service)),
        log_reports_(std::move(log_reports)) {}

  // Authenticates a caller, and finds its groups. Fails with one of Hadoop's errors if the caller
  // may not act as the users that it names.
  kj::Promise<Principal> identify(kj::Timer& timer, Identity claim);

  // Repeats the request until it is answered. On a timeout, the answer is a wire::Reply with a
  // retriable refusal. What view ACLs hide from the caller is removed. Pass an empty `caller` for a
  // request that needs none.
  kj::Promise<Message> ask(kj::Timer& timer, const Principal& caller, const Message& request);
  // For the gateway's own use: with no caller, and nothing hidden.
  kj::Promise<Message> ask_unfiltered(kj::Timer& timer, const Message& request,
                                      std::optional<Duration> within = {});
  // The same, but straight to a node's actor, which replies to the message's sender.
  kj::Promise<Message> ask_node(kj::Timer& timer, std::string_view node, const Message& message);

  // Whether view ACLs may hide part of the answer to this request.
  bool filters(const Message& request) const;

  const Environment& environment() const { return door_.environment(); }
  const Epoch& epoch() const { return door_.epoch(); }
  std::shared_ptr<const ClusterSettings> settings() const { return door_.settings().get(); }
  std::shared_ptr<const Message> keys() const { return door_.keys().get(); }
  const SubmitterTokens& tokens() const { return tokens_; }
  LogReports& log_reports() const { return *log_reports_; }

 private:
  using Send = std::function<void(const Address& reply_to)>;

  kj::Promise<void> require_running(kj::Timer& timer, ApplicationId application);
  kj::Promise<Principal> with_groups(const Identity& believed, std::string if_refused = {});
  kj::Promise<Message> await(kj::Timer& timer, Duration within, Send send);

  FrontDoor& door_;
  ReplyPorts& reply_ports_;
  UserGroups& groups_;
  const CallPace pace_;
  const SubmitterTokens tokens_;
  const std::shared_ptr<LogReports> log_reports_;
};

// Turns a failure of identify() into a wire::Reply. Any other failure is rethrown.
Message refusal_of(kj::Exception&& failure);

}  // namespace heddle
