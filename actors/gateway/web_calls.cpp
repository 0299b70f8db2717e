#include "actors/gateway/web_calls.h"

#include <fmt/core.h>

#include "actors/gateway/view_filter.h"
#include "actors/manager/addresses.h"
#include "actors/net/http/web_refusal.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/runtime/wire_values.h"

namespace heddle {
namespace {

constexpr Duration kViewsAnswerWithin = std::chrono::seconds(10);

bool is_refusal(const Message& reply) {
  return reply.type() == kType<wire::Reply> && reply.as<wire::Reply>().isRefusal();
}

unsigned status_of(wire::Refusal::Reader refusal) {
  if (refusal.getRetriable()) return 503;
  if (refusal.getKind() == wire::RefusalKind::NO_SUCH_APPLICATION) return 404;
  return refusal.getKind() == wire::RefusalKind::FORBIDDEN ? 403 : 400;
}

WebReply refusal_in(const WebRequest& request, const Message& reply) {
  const auto refusal = reply.as<wire::Reply>().getRefusal();
  return refusal_for(request, {status_of(refusal), refusal.getMessage()});
}

WebAnswer unless_refused(const WebRequest& request, kj::Promise<Message> asked,
                         WebCalls::Then then) {
  return asked.then([&request, then = std::move(then)](const Message& reply) -> WebAnswer {
    if (is_refusal(reply)) return refusal_in(request, reply);
    return catch_refusal(request, [&] { return then(reply); });
  });
}

Message status_wanted(const WebRequest& request,
                      const std::function<void(wire::Status::Builder)>& narrow) {
  const ApplicationId id = application_named(request.captures.at(0));
  return Message::make<wire::Request>([&](wire::Request::Builder out) {
    to_wire(id, out.initStatus().initApplication());
    if (narrow) narrow(out.getStatus());
  });
}

void leave_out_containers(wire::Status::Builder status) { status.setWithContainers(false); }

WebCalls::Then with_report(WebCalls::ThenReport then, bool for_viewers) {
  return [then = std::move(then), for_viewers](const Message& reply) {
    const auto report = reply.as<wire::Reply>().getApplication();
    if (for_viewers) require_viewable(report);
    return then(report).attach(Message(reply));
  };
}

}  // namespace

WebAnswer WebCalls::identify(const WebRequest& request, ThenCaller then) {
  return manager_.authorize(request.timer(), *request.sender())
      .then(
          [&request, then = std::move(then)](const Principal& caller) {
            return catch_refusal(request, [&] { return then(caller); });
          },
          [&request](kj::Exception&& failure) -> WebAnswer {
            return access_refusal_for(request, failure);
          });
}

WebAnswer WebCalls::ask(const WebRequest& request, const Message& question, Then then) {
  if (manager_.filters(question)) return ask_as_user(request, question, std::move(then));
  return unless_refused(request, manager_.ask(request.timer(), {}, question), std::move(then));
}

WebAnswer WebCalls::ask_as_user(const WebRequest& request, const Message& question, Then then) {
  return identify(
      request, [this, &request, question, then = std::move(then)](const Principal& caller) {
        return unless_refused(request, manager_.ask(request.timer(), caller, question), then);
      });
}

WebAnswer WebCalls::ask(const WebRequest& request,
                        void (wire::Request::Builder::*kind)(capnp::Void), Then then) {
  const auto choose = [kind](wire::Request::Builder out) { (out.*kind)({}); };
  return ask(request, Message::make<wire::Request>(choose), std::move(then));
}

WebAnswer WebCalls::ask_application(const WebRequest& request, ThenReport then) {
  return ask(request, status_wanted(request, leave_out_containers),
             with_report(std::move(then), false));
}

WebAnswer WebCalls::ask_containers(const WebRequest& request, ThenReport then,
                                   const std::function<void(wire::Status::Builder)>& narrow) {
  return ask(request, status_wanted(request, narrow), with_report(std::move(then), true));
}

WebAnswer WebCalls::ask_application_unfiltered(const WebRequest& request, ThenReport then) {
  return unless_refused(
      request,
      manager_.ask_unfiltered(request.timer(), status_wanted(request, leave_out_containers)),
      with_report(std::move(then), false));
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

WebAnswer WebCalls::ask_views(const WebRequest& request, const Message& question, Then then) {
  if (!manager_.filters(question)) return ask_views_unfiltered(request, question, std::move(then));
  return identify(
      request, [this, &request, question, then = std::move(then)](const Principal& caller) {
        const ViewFilter filter(settings(), acting_user(caller));
        return ask_views_unfiltered(
            request, filter.query_to_ask(question), [filter, question, then](const Message& found) {
              return then(filter.page_seen(question.as<wire::Query>(), found.as<wire::Findings>()));
            });
      });
}

WebAnswer WebCalls::ask_views_unfiltered(const WebRequest& request, const Message& question,
                                         Then then) {
  return ask_metrics(request, question, kViewsAnswerWithin,
                     [then = std::move(then)](const Message& reply) {
                       if (reply) return then(reply);
                       throw WebRefusal{503,
                                        "the manager's views are not ready; try again, or see "
                                        "heddle_mailbox_depth in its metrics for what is behind"};
                     });
}

void require_viewable(wire::ApplicationReport::Reader report) {
  if (report.getSummary().getHidden()) throw WebRefusal{403, report.getDiagnostics()};
}

ApplicationId application_named(const std::string& text) {
  if (const auto id = parse_application_id(text)) return *id;
  throw WebRefusal{
      400,
      fmt::format("'{}' is not an application's id, such as application_1700000000000_0001", text)};
}

}  // namespace heddle
