#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include "actors/gateway/application_filter.h"
#include "actors/gateway/live_queues.h"
#include "actors/gateway/reports/report_fields.h"
#include "actors/gateway/routes.h"
#include "actors/gateway/view_filter.h"
#include "actors/gateway/view_queries.h"
#include "actors/gateway/web_calls.h"
#include "actors/gateway/yarn_rest/application_json.h"
#include "actors/gateway/yarn_rest/rest_values.h"
#include "actors/net/http/json_writer.h"
#include "actors/net/http/web_request.h"
#include "policies/admission/queue_mapping.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

using hadoop::ApplicationFilter;

// YARN's names, all valid in a filter. No application of Heddle's is ever seen in the first three.
constexpr std::array kYarnApplicationStates = {"NEW",     "NEW_SAVING", "SUBMITTED", "ACCEPTED",
                                               "RUNNING", "FINISHED",   "FAILED",    "KILLED"};
constexpr std::array kYarnFinalStatuses = {"UNDEFINED", "SUCCEEDED", "FAILED", "KILLED", "ENDED"};
constexpr std::array kDeselectable = {"resourceRequests", "timeouts", "appNodeLabelExpression",
                                      "amNodeLabelExpression", "resourceInfo"};
// One application's report needs the queues only for its percentages, and goes without if they are
// late.
constexpr Duration kQueuesWithin = std::chrono::seconds(1);

int64_t number_parameter(const WebRequest& request, const std::string& name, int64_t least,
                         int64_t otherwise) {
  const std::string text = request.parameter(name);
  if (text.empty()) return otherwise;
  int64_t number = 0;
  if (absl::SimpleAtoi(text, &number) && number >= least) return number;
  throw WebRefusal{400, fmt::format("{} is '{}'; give a whole number from {}", name, text, least)};
}

ApplicationFilter::Span span_parameters(const WebRequest& request, const std::string& stem) {
  const int64_t begin = number_parameter(request, stem + "Begin", 0, 0);
  return {begin, number_parameter(request, stem + "End", begin, INT64_MAX)};
}

ApplicationFilter filter_in(const WebRequest& request) {
  ApplicationFilter filter{.started = span_parameters(request, "startedTime"),
                           .finished = span_parameters(request, "finishedTime")};
  for (const auto& [name, wanted] :
       {std::pair{"user", &filter.users}, {"name", &filter.names}, {"queue", &filter.queues}}) {
    if (const std::string value = request.parameter(name); !value.empty()) wanted->insert(value);
  }
  for (const auto& [name, wanted] :
       {std::pair{"applicationTypes", &filter.types}, {"applicationTags", &filter.tags}}) {
    for (const std::string& item : request.parameter_list(name)) wanted->insert(lower_case(item));
  }
  for (const char* name : {"state", "states"}) {
    for (const std::string& state : request.parameter_list(name)) {
      filter.states.insert(one_of(kYarnApplicationStates, state, name));
    }
  }
  if (const std::string status = request.parameter("finalStatus"); !status.empty()) {
    filter.final_statuses = {one_of(kYarnFinalStatuses, status, "finalStatus", kIllegalArgument)};
  }
  return filter;
}

std::set<std::string> deselected_in(const WebRequest& request) {
  std::set<std::string> fields;
  for (const std::string& field : request.parameter_list("deSelects")) {
    fields.insert(one_of(kDeselectable, field, "deSelects"));
  }
  return fields;
}

WebReply application_list(WebCalls& calls, const ApplicationFilter& filter, int64_t limit,
                          std::set<std::string> deselected, const hadoop::LiveQueues& queues,
                          wire::Reply::Reader list) {
  const ApplicationJson writer(calls, std::move(deselected), &queues);
  JsonWriter json;
  json.object("apps").array("app");
  int64_t count = 0;
  for (const auto application : list.getApplications()) {
    writer.write(json.object(), application, application.getDiagnostics());
    json.end();
    if (++count == limit) break;
  }
  for (const std::string& queue : filter.queues) {
    if (count > 0 || queues.fair() || find_queue(queues.tree(), queue)) continue;
    throw WebRefusal{400, fmt::format("there is no queue '{}'", queue)};
  }
  return json.reply();
}

WebAnswer list_applications(WebCalls& calls, const WebRequest& request) {
  const ApplicationFilter filter = filter_in(request);
  const int64_t limit = number_parameter(request, "limit", 1, INT64_MAX);
  const auto deselected = deselected_in(request);
  const Message query =
      ViewFilter::shortens_lists(*calls.settings()) ? filter.query() : filter.query(limit);
  return calls.ask(request, queues_request(), [=, &calls, &request](const Message& queues) {
    return calls.ask(request, query, [=, &calls](const Message& list) {
      return application_list(calls, filter, limit, deselected, *calls.queues_in(queues),
                              list.as<wire::Reply>());
    });
  });
}

WebAnswer one_application(WebCalls& calls, const WebRequest& request) {
  const auto deselected = deselected_in(request);
  return calls.ask_application(
      request, [=, &calls, &request](wire::ApplicationReport::Reader report) {
        return calls.ask_metrics(
            request, queues_request(), kQueuesWithin, [=, &calls](const Message& list) {
              const auto queues = list ? calls.queues_in(list) : nullptr;
              JsonWriter json;
              ApplicationJson(calls, deselected, queues.get())
                  .write(json.object("app"), report.getSummary(), report.getDiagnostics());
              return json.reply();
            });
      });
}

WebReply statistics_of(const ApplicationFilter& filter, std::map<std::string, int64_t> counts) {
  JsonWriter json;
  json.object("appStatInfo").array("statItem");
  for (const char* state : kYarnApplicationStates) {
    if (!filter.states.empty() && !filter.states.contains(state)) continue;
    json.object().text("state", state);
    json.text("type", filter.types.empty() ? "*" : *filter.types.begin());
    json.integer("count", counts[state]).end();
  }
  return json.reply();
}

WebAnswer application_statistics(WebCalls& calls, const WebRequest& request) {
  const ApplicationFilter filter = filter_in(request);
  if (filter.types.size() > 1) throw WebRefusal{400, "applicationTypes takes at most one type"};
  if (filter == ApplicationFilter{.states = filter.states} &&
      !ViewFilter::shortens_lists(*calls.settings())) {
    return calls.ask(request, application_totals_query({"root"}), [filter](const Message& found) {
      const auto by_state = found.as<wire::Findings>().getApplicationTotals()[0].getByState();
      std::map<std::string, int64_t> counts;
      for (unsigned index = 0; const std::string& state : state_names<wire::ApplicationState>()) {
        counts[state] = by_state[index++];
      }
      return statistics_of(filter, std::move(counts));
    });
  }
  return calls.ask(request, filter.query(), [filter](const Message& list) {
    std::map<std::string, int64_t> counts;
    for (const auto application : list.as<wire::Reply>().getApplications()) {
      ++counts[state_name(application.getState())];
    }
    return statistics_of(filter, std::move(counts));
  });
}

}  // namespace

void add_application_routes(Router& router, WebCalls& calls) {
  router.add("GET", "/ws/v1/cluster/apps", calls.with(list_applications));
  router.add("GET", "/ws/v1/cluster/apps/*", calls.with(one_application));
  router.add("GET", "/ws/v1/cluster/appstatistics", calls.with(application_statistics));
}

}  // namespace heddle
