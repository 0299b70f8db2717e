#include "actors/gateway/web/web_calls.h"

#include <fmt/core.h>

#include "actors/runtime/link/io_threads.h"
#include "actors/runtime/wire_values.h"
#include "messages/metrics.capnp.h"

namespace heddle {
namespace {

constexpr Duration kOverviewWithin = std::chrono::seconds(10);

bool is_refusal(const Message& reply) {
  return reply.type() == kType<wire::Reply> && reply.as<wire::Reply>().isRefusal();
}

unsigned status_of(wire::Refusal::Reader refusal) {
  if (refusal.getRetriable()) return 503;
  if (refusal.getKind() == wire::RefusalKind::NO_SUCH_APPLICATION) return 404;
  return refusal.getKind() == wire::RefusalKind::FORBIDDEN ? 403 : 400;
}

WebAnswer unless_refused(const WebRequest& request, kj::Promise<Message> asked,
                         WebCalls::Then then) {
  return asked.then([&request, then = std::move(then)](const Message& reply) -> WebAnswer {
    if (is_refusal(reply)) {
      const auto refusal = reply.as<wire::Reply>().getRefusal();
      return refusal_for(request, {status_of(refusal), refusal.getMessage()});
    }
    return catch_refusal(request, [&] { return then(reply); });
  });
}

}  // namespace

WebAnswer WebCalls::ask(const WebRequest& request, const Message& question, Then then) {
  return unless_refused(request, manager_.ask(request.timer(), {}, question), std::move(then));
}

WebAnswer WebCalls::ask_as_user(const WebRequest& request, const Message& question, Then then) {
  auto asked = manager_.identify(guard_.user_of(request), "", request.peer)
                   .then([this, &request, question](const Caller& caller) {
                     return manager_.ask(request.timer(), caller, question);
                   });
  return unless_refused(request, kj::mv(asked), std::move(then));
}

WebAnswer WebCalls::ask(const WebRequest& request,
                        void (wire::Request::Builder::*kind)(capnp::Void), Then then) {
  const auto choose = [kind](wire::Request::Builder out) { (out.*kind)({}); };
  return ask(request, Message::make<wire::Request>(choose), std::move(then));
}

WebAnswer WebCalls::ask_application(const WebRequest& request, ThenReport then,
                                    bool with_containers) {
  const ApplicationId id = application_named(request.captures.at(0));
  const auto status = Message::make<wire::Request>([&](wire::Request::Builder out) {
    to_wire(id, out.initStatus().initApplication());
    out.getStatus().setWithContainers(with_containers);
  });
  return ask(request, status, [then = std::move(then)](const Message& reply) {
    return then(reply.as<wire::Reply>().getApplication()).attach(Message(reply));
  });
}

WebAnswer WebCalls::ask_metrics(const WebRequest& request, const Message& question, Duration within,
                                Then then) {
  auto port = reply_ports_.open();
  host().post(port.address, kMetrics, question);
  auto silence = request.timer().afterDelay(to_kj(within)).then([] { return Message(); });
  auto answer =
      port.reply.then([](const Message& reply) { return is_refusal(reply) ? Message() : reply; });
  return unless_refused(request, answer.exclusiveJoin(kj::mv(silence)), std::move(then));
}

WebAnswer WebCalls::ask_overview(const WebRequest& request, Then then) {
  return ask_views(request, Message::make<wire::OverviewWanted>(), std::move(then));
}

WebAnswer WebCalls::ask_views(const WebRequest& request, const Message& question, Then then) {
  return ask_metrics(request, question, kOverviewWithin,
                     [then = std::move(then)](const Message& reply) {
                       if (reply) return then(reply);
                       throw WebRefusal{503,
                                        "the manager's views are not ready; try again, or see "
                                        "heddle_mailbox_depth in its metrics for what is behind"};
                     });
}

ApplicationId application_named(const std::string& text) {
  if (const auto id = parse_application_id(text)) return *id;
  throw WebRefusal{
      400,
      fmt::format("'{}' is not an application's id, such as application_1700000000000_0001", text)};
}

}  // namespace heddle
