#include "actors/gateway/manager_calls.h"

#include <fmt/core.h>

#include "actors/runtime/link/io_threads.h"
#include "messages/client.capnp.h"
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

kj::Promise<Caller> ManagerCalls::identify(const std::string& user, const std::string& proxy_for,
                                           const std::string& peer) {
  return groups_.find(user).then([this, proxy_for, peer](User real) {
    Caller caller{.user = std::move(real), .address = peer};
    if (proxy_for.empty()) return kj::Promise<Caller>(std::move(caller));
    return groups_.find(proxy_for).then([caller](User effective) mutable {
      caller.proxy_for = std::move(effective);
      return caller;
    });
  });
}

kj::Promise<Message> ManagerCalls::ask(kj::Timer& timer, const Caller& caller,
                                       const Message& request) {
  return await(timer, [this, caller, request](const Address& reply_to) {
    door_.request(reply_to, caller, request);
  });
}

kj::Promise<Message> ManagerCalls::ask_node(kj::Timer& timer, std::string_view node,
                                            const Message& message) {
  return await(timer,
               [this, node = Address(ActorKind::node, node), message](const Address& reply_to) {
                 Host& host = reply_ports_.host();
                 if (!host.post(reply_to, node, message))
                   host.post(reply_to, door_.node(node.name()), message);
               });
}

kj::Promise<Message> ManagerCalls::await(kj::Timer& timer, Send send) {
  auto port = reply_ports_.open();
  send(port.address);
  // Nearly every answer comes before this, and so costs one timer.
  auto late =
      timer.afterDelay(to_kj(std::min(pace_.first_repeat, pace_.answer_within)))
          .then([this, &timer, send = std::move(send), address = port.address] {
            return repeat_sending(
                       timer, [send, address] { send(address); }, 2 * pace_.first_repeat)
                .exclusiveJoin(
                    timer.afterDelay(to_kj(pace_.answer_within - pace_.first_repeat)).then([this] {
                      return no_answer_within(pace_.answer_within);
                    }));
          });
  return port.reply.exclusiveJoin(kj::mv(late));
}

}  // namespace heddle
