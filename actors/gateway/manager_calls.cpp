#include "actors/gateway/manager_calls.h"

#include <fmt/core.h>

#include "actors/gateway/view_filter.h"
#include "actors/net/link/link_handshake.h"
#include "actors/net/rpc/remote_error.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/runtime/wire_values.h"
#include "messages/application_states.h"
#include "messages/public/client.capnp.h"
#include "messages/refusals.h"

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

}  // namespace

ManagerCalls::ManagerCalls(ManagerInterface& manager, ReplyPorts& reply_ports, UserGroups& groups,
                           const SubmitterTokens& tokens, LogReports& log_reports,
                           CallTimeouts timeouts)
    : manager_(manager),
      reply_ports_(reply_ports),
      authorizer_(groups, [this] { return settings()->configuration->plan; }),
      tokens_(tokens),
      log_reports_(log_reports),
      timeouts_(timeouts) {}

kj::Promise<Principal> ManagerCalls::authorize(kj::Timer& timer, const Principal& caller) {
  return authorizer_.authorize(caller, [&](ApplicationId id) { return is_running(timer, id); });
}

kj::Promise<Message> ManagerCalls::authorize_and_ask(kj::Timer& timer, const Principal& caller,
                                                     const Message& request) {
  return authorize(timer, caller)
      .then([this, &timer, request](const Principal& known) { return ask(timer, known, request); },
            [](kj::Exception&& failure) -> kj::Promise<Message> {
              const auto error = hadoop::remote_error_of(failure);
              if (!error) return kj::mv(failure);
              return access_refusal(*error);
            });
}

kj::Promise<bool> ManagerCalls::is_running(kj::Timer& timer, ApplicationId application) {
  const auto status = Message::make<wire::Request>([&](wire::Request::Builder out) {
    to_wire(application, out.initStatus().initApplication());
    out.getStatus().setWithContainers(false);
  });
  return ask_unfiltered(timer, status).then([](const Message& answer) {
    const auto reply = answer.as<wire::Reply>();
    if (reply.isRefusal() && reply.getRefusal().getRetriable()) {
      hadoop::refuse(hadoop::errors::kRetriable, view(reply.getRefusal().getMessage()));
    }
    return reply.isApplication() && !has_ended(reply.getApplication().getSummary());
  });
}

kj::Promise<Message> ManagerCalls::ask(kj::Timer& timer, const Principal& caller,
                                       const Message& request) {
  const Message whole = tokens_.give_to(request, acting_user(caller).name);
  if (!whole) return reply_busy("the manager is still storing its keys; try again");
  auto answer =
      await(timer, timeouts_.answer_within, [this, caller, whole](const Address& reply_to) {
        manager_.request(reply_to, caller, whole);
      });
  if (!filters(request)) return answer;
  return answer.then([filter = ViewFilter(settings(), acting_user(caller))](const Message& reply) {
    return filter.seen(reply);
  });
}

bool ManagerCalls::filters(const Message& request) const {
  return ViewFilter::concerns(request) && settings()->plan().access.enabled;
}

kj::Promise<Message> ManagerCalls::ask_unfiltered(kj::Timer& timer, const Message& request,
                                                  std::optional<Duration> within) {
  return await(
      timer, within.value_or(timeouts_.answer_within),
      [this, request](const Address& reply_to) { manager_.request(reply_to, {}, request); });
}

kj::Promise<Message> ManagerCalls::ask_node(kj::Timer& timer, const Address& node,
                                            const Message& message) {
  return await(timer, timeouts_.answer_within, [this, node, message](const Address& reply_to) {
    Host& host = reply_ports_.host();
    if (!host.post(reply_to, node, message))
      host.post(reply_to, manager_.node(node.name()), message);
  });
}

kj::Promise<Message> ManagerCalls::await(kj::Timer& timer, Duration within, Send send) {
  auto port = reply_ports_.open();
  send(port.address);
  // Nearly every answer comes before this, and so costs one timer.
  auto late =
      timer.afterDelay(to_kj(std::min(timeouts_.first_repeat, within)))
          .then([this, &timer, within, send = std::move(send), address = port.address] {
            return repeat_sending(
                       timer, [send, address] { send(address); }, 2 * timeouts_.first_repeat)
                .exclusiveJoin(
                    timer.afterDelay(to_kj(within - timeouts_.first_repeat)).then([within] {
                      return no_answer_within(within);
                    }));
          });
  return port.reply.exclusiveJoin(kj::mv(late));
}

}  // namespace heddle
