#include "actors/gateway/manager_calls.h"

#include <fmt/core.h>

#include "actors/gateway/view_filter.h"
#include "actors/net/rpc/records.h"
#include "actors/net/rpc/remote_error.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/runtime/wire_values.h"
#include "actors/security/local_accounts.h"
#include "messages/application_states.h"
#include "messages/hadoop/submitter_token.h"
#include "messages/public/client.capnp.h"
#include "messages/refusals.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

// It never resolves: the reply, or giving up, cancels it.
kj::Promise<Message> repeat_sending(kj::Timer& timer, const std::function<void()>& send,
                                    Duration pause) {
  send();
  return timer.afterDelay(to_kj(pause)).then([&timer, send, pause] {
    return repeat_sending(timer, send, 2 * pause);
  });
}

Message no_answer_within(Duration wait) {
  return reply_busy(
      fmt::format("the manager found no answer within {:g} seconds; try again, or see "
                  "heddle_mailbox_depth in its metrics for what is behind",
                  to_seconds(wait)));
}

std::string not_its_name(const std::string& account, const std::string& user) {
  return fmt::format(
      "this connection is of the account {0}, which may not act as {1}. Name no other user "
      "(HADOOP_USER_NAME, user.name), or let it with hadoop.proxyuser.{0}.users and "
      "hadoop.proxyuser.{0}.hosts",
      account, user);
}

}  // namespace

Message refusal_of(kj::Exception&& failure) {
  const auto error = hadoop::remote_error_of(failure);
  if (!error) kj::throwFatalException(kj::mv(failure));
  if (error->java_class == hadoop::errors::kRetriable) return reply_busy(error->message);
  return reply_refusal(error->message, wire::RefusalKind::FORBIDDEN);
}

kj::Promise<Principal> ManagerCalls::identify(kj::Timer& timer, Identity claim) {
  const auto submitter = claim.token.empty() ? std::nullopt : hadoop::read_submitter(claim.token);
  if (submitter && claim.user.empty()) claim.user = submitter->user();
  if (!claim.account || claim.account->privileged) return with_groups(claim);
  const std::string& account = claim.account->name;
  if (account.empty())
    return hadoop::remote_failure(hadoop::errors::kAccessControl, kUnknownLocalAccount);
  if (claim.user == account) return with_groups(claim);
  // As in Hadoop, a user that is proved by a token or by a proxy cannot act as a third.
  if (!claim.proxy_for.empty()) {
    return hadoop::remote_failure(hadoop::errors::kAuthorization,
                                  not_its_name(account, claim.proxy_for));
  }
  if (submitter && submitter->user() == claim.user) {
    return require_running(timer, hadoop::from_proto(submitter->application())).then([this, claim] {
      return with_groups(claim);
    });
  }
  return with_groups({.peer = claim.peer, .user = account, .proxy_for = claim.user},
                     not_its_name(account, claim.user));
}

kj::Promise<void> ManagerCalls::require_running(kj::Timer& timer, ApplicationId application) {
  const auto status = Message::make<wire::Request>([&](wire::Request::Builder out) {
    to_wire(application, out.initStatus().initApplication());
    out.getStatus().setWithContainers(false);
  });
  return ask_unfiltered(timer, status).then([application](const Message& answer) {
    const auto reply = answer.as<wire::Reply>();
    if (reply.isRefusal() && reply.getRefusal().getRetriable()) {
      hadoop::refuse(hadoop::errors::kRetriable, view(reply.getRefusal().getMessage()));
    }
    if (reply.isApplication() && !has_ended(reply.getApplication().getSummary())) return;
    hadoop::refuse(hadoop::errors::kInvalidToken,
                   fmt::format("the caller's token is that of {}, which has ended; unset "
                               "HADOOP_TOKEN and HADOOP_TOKEN_FILE_LOCATION to call as the account",
                               to_string(application)));
  });
}

kj::Promise<Principal> ManagerCalls::with_groups(const Identity& believed, std::string if_refused) {
  auto found = groups_.find(believed.user).then([peer = believed.peer](User real) {
    return Principal{.user = std::move(real), .address = peer};
  });
  if (believed.proxy_for.empty()) return found;
  return found.then(
      [this, name = believed.proxy_for, if_refused = std::move(if_refused)](Principal caller) {
        return groups_.find(name).then([this, caller, if_refused](User effective) mutable {
          const auto settings = this->settings();  // A standby has none, and serves nobody.
          try {
            if (settings) require_proxy(settings->plan(), caller.user, effective, caller.address);
          } catch (const InputError& error) {
            const bool is_proxy = settings->plan().access.proxies.contains(caller.user.name);
            hadoop::refuse(hadoop::errors::kAuthorization,
                           is_proxy || if_refused.empty() ? error.what() : if_refused);
          }
          caller.proxy_for = std::move(effective);
          return caller;
        });
      });
}

kj::Promise<Message> ManagerCalls::ask(kj::Timer& timer, const Principal& caller,
                                       const Message& request) {
  const Message whole = tokens_.give_to(request, acting_user(caller).name);
  if (!whole) return reply_busy("the manager is still storing its keys; try again");
  auto answer = await(timer, pace_.answer_within, [this, caller, whole](const Address& reply_to) {
    door_.request(reply_to, caller, whole);
  });
  if (!filters(request)) return answer;
  return answer.then([filter = ViewFilter(settings(), acting_user(caller))](const Message& reply) {
    return filter.seen(reply);
  });
}

bool ManagerCalls::filters(const Message& request) const {
  if (!ViewFilter::concerns(request)) return false;
  const auto current = settings();
  return current && current->plan().access.enabled;
}

kj::Promise<Message> ManagerCalls::ask_unfiltered(kj::Timer& timer, const Message& request,
                                                  std::optional<Duration> within) {
  return await(timer, within.value_or(pace_.answer_within),
               [this, request](const Address& reply_to) { door_.request(reply_to, {}, request); });
}

kj::Promise<Message> ManagerCalls::ask_node(kj::Timer& timer, std::string_view node,
                                            const Message& message) {
  return await(timer, pace_.answer_within,
               [this, node = Address(ActorKind::node, node), message](const Address& reply_to) {
                 Host& host = reply_ports_.host();
                 if (!host.post(reply_to, node, message))
                   host.post(reply_to, door_.node(node.name()), message);
               });
}

kj::Promise<Message> ManagerCalls::await(kj::Timer& timer, Duration within, Send send) {
  auto port = reply_ports_.open();
  send(port.address);
  // Nearly every answer comes before this, and so costs one timer.
  auto late =
      timer.afterDelay(to_kj(std::min(pace_.first_repeat, within)))
          .then([this, &timer, within, send = std::move(send), address = port.address] {
            return repeat_sending(
                       timer, [send, address] { send(address); }, 2 * pace_.first_repeat)
                .exclusiveJoin(timer.afterDelay(to_kj(within - pace_.first_repeat)).then([within] {
                  return no_answer_within(within);
                }));
          });
  return port.reply.exclusiveJoin(kj::mv(late));
}

}  // namespace heddle
