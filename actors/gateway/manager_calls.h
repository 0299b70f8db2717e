#pragma once

#include <kj/timer.h>

#include "actors/gateway/log_aggregation.h"
#include "actors/manager/cluster_settings.h"
#include "actors/manager/epoch.h"
#include "actors/manager/manager_interface.h"
#include "actors/net/reply_ports.h"
#include "actors/security/accounts/user_groups.h"
#include "actors/security/authorizer.h"
#include "actors/security/principal.h"
#include "actors/security/tokens/submitter_tokens.h"
#include "policies/model/ids.h"

namespace heddle {

struct CallTimeouts {
  Duration first_repeat = std::chrono::seconds(2);
  Duration answer_within = std::chrono::seconds(10);
};

// Sends requests from the gateway's services to the manager's actors. Any I/O thread may use it.
class ManagerCalls {
 public:
  // The references must outlive this object.
  ManagerCalls(ManagerInterface& manager, ReplyPorts& reply_ports, UserGroups& groups,
               const SubmitterTokens& tokens, LogReports& log_reports, CallTimeouts timeouts = {});

  // See Authorizer. Every caller must pass this before it is given to ask().
  kj::Promise<Principal> authorize(kj::Timer& timer, const Principal& caller);
  // Both steps, with a failure of the first as a wire::Reply.
  kj::Promise<Message> authorize_and_ask(kj::Timer& timer, const Principal& caller,
                                         const Message& request);

  // Repeats the request until it is answered. On a timeout, the answer is a wire::Reply with a
  // retriable refusal. What view ACLs hide from the caller is removed. Pass an empty `caller` for a
  // request that needs none.
  kj::Promise<Message> ask(kj::Timer& timer, const Principal& caller, const Message& request);
  // For the gateway's own use: with no caller, and nothing hidden.
  kj::Promise<Message> ask_unfiltered(kj::Timer& timer, const Message& request,
                                      std::optional<Duration> within = {});
  // The same, but straight to a node's actor, which replies to the message's sender.
  kj::Promise<Message> ask_node(kj::Timer& timer, const Address& node, const Message& message);

  Message answer_from_session(const Address& actor, const Message& call) {
    return manager_.answer_from_session(actor, call);
  }

  // Whether view ACLs may hide part of the answer to this request.
  bool filters(const Message& request) const;

  const Epoch& epoch() const { return manager_.epoch(); }
  std::shared_ptr<const ClusterSettings> settings() const { return manager_.settings().get(); }
  std::shared_ptr<const Message> keys() const { return manager_.keys().get(); }
  LogReports& log_reports() const { return log_reports_; }

 private:
  using Send = std::function<void(const Address& reply_to)>;

  kj::Promise<bool> is_running(kj::Timer& timer, ApplicationId application);
  kj::Promise<Message> await(kj::Timer& timer, Duration within, Send send);

  ManagerInterface& manager_;
  ReplyPorts& reply_ports_;
  const Authorizer authorizer_;
  const SubmitterTokens& tokens_;
  LogReports& log_reports_;
  const CallTimeouts timeouts_;
};

}  // namespace heddle
