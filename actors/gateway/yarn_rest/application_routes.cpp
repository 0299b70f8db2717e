#include <fmt/core.h>

#include "actors/gateway/routes.h"
#include "actors/gateway/yarn_reports.h"
#include "actors/gateway/yarn_rest/application_filter.h"
#include "actors/gateway/yarn_rest/application_json.h"

namespace heddle {
namespace {

constexpr std::array kDeselectable = {"resourceRequests", "timeouts", "appNodeLabelExpression",
                                      "amNodeLabelExpression", "resourceInfo"};
// One application is its own actor's to report, and does not wait long for the views.
constexpr Duration kQueuesWithin = std::chrono::seconds(1);

std::set<std::string> deselected(const WebRequest& request) {
  std::set<std::string> fields;
  for (const std::string& field : request.parameter_list("deSelects")) {
    fields.insert(one_of(kDeselectable, field, "deSelects"));
  }
  return fields;
}

WebReply application_list(WebCalls& calls, const RestFilter& filter, std::set<std::string> unwanted,
                          wire::Reply::Reader queue_list, wire::Reply::Reader list) {
  const hadoop::LiveQueues queues(calls.environment().settings(), queue_list.getQueues());
  const ApplicationJson writer(calls, std::move(unwanted), &queues);
  JsonWriter json;
  json.object("apps").array("app");
  int64_t count = 0;
  for (const auto application : list.getApplications()) {
    if (!filter.passes(application)) continue;
    writer.write(json.object(), application, application.getDiagnostics());
    json.end();
    if (++count == filter.limit) break;
  }
  if (count == 0 && !filter.queue.empty() && !queues.fair() && !queues.find(filter.queue)) {
    throw WebRefusal{400, fmt::format("there is no queue '{}'", filter.queue)};
  }
  return json.reply();
}

WebAnswer list_applications(WebCalls& calls, const WebRequest& request) {
  using Ask = wire::Request::Builder;
  const RestFilter filter(request);
  const auto unwanted = deselected(request);
  return calls.ask(request, &Ask::setQueues, [=, &calls, &request](const Message& queues) {
    return calls.ask(request, &Ask::setApplications, [=, &calls](const Message& list) {
      return application_list(calls, filter, unwanted, queues.as<wire::Reply>(),
                              list.as<wire::Reply>());
    });
  });
}

WebAnswer one_application(WebCalls& calls, const WebRequest& request) {
  const auto unwanted = deselected(request);
  const auto queues_wanted = Message::make<wire::Request>([](auto out) { out.setQueues(); });
  return calls.ask_application(
      request, [=, &calls, &request](wire::ApplicationReport::Reader report) {
        return calls.ask_metrics(
            request, queues_wanted, kQueuesWithin, [=, &calls](const Message& list) {
              std::optional<hadoop::LiveQueues> queues;
              if (list)
                queues.emplace(calls.environment().settings(), list.as<wire::Reply>().getQueues());
              JsonWriter json;
              ApplicationJson(calls, unwanted, queues ? &*queues : nullptr)
                  .write(json.object("app"), report.getSummary(), report.getDiagnostics());
              return json.reply();
            });
      });
}

WebAnswer application_statistics(WebCalls& calls, const WebRequest& request) {
  const RestFilter filter(request);
  if (filter.types.size() > 1) throw WebRefusal{400, "applicationTypes takes at most one type"};
  return calls.ask(request, &wire::Request::Builder::setApplications,
                   [filter](const Message& list) {
                     std::map<std::string, int64_t> counts;
                     for (const auto application : list.as<wire::Reply>().getApplications()) {
                       if (filter.passes(application))
                         ++counts[hadoop::yarn_name(application.getState())];
                     }
                     JsonWriter json;
                     json.object("appStatInfo").array("statItem");
                     for (const char* state : kYarnApplicationStates) {
                       if (!filter.states.empty() && !filter.states.contains(state)) continue;
                       json.object().text("state", state);
                       json.text("type", filter.types.empty() ? "*" : *filter.types.begin());
                       json.integer("count", counts[state]).end();
                     }
                     return json.reply();
                   });
}

}  // namespace

void add_application_routes(Router& router, WebCalls& calls) {
  router.add("GET", "/ws/v1/cluster/apps", calls.with(list_applications));
  router.add("GET", "/ws/v1/cluster/apps/*", calls.with(one_application));
  router.add("GET", "/ws/v1/cluster/appstatistics", calls.with(application_statistics));
}

}  // namespace heddle
