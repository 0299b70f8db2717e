#include "actors/gateway/reports/report_fields.h"
#include "actors/gateway/routes.h"
#include "actors/gateway/web_calls.h"
#include "actors/gateway/yarn_reports.h"
#include "actors/gateway/yarn_rest/application_json.h"
#include "actors/gateway/yarn_rest/rest_values.h"
#include "actors/net/http/json_body.h"
#include "actors/net/http/json_writer.h"
#include "actors/net/http/web_request.h"
#include "actors/runtime/wire_values.h"
#include "messages/internal/yarn.capnp.h"
#include "messages/message.h"

// An application's state, queue, priority and lifetime: a PUT changes each, and answers as a GET
// then would.
namespace heddle {
namespace {

constexpr std::array kTimeoutTypes = {"LIFETIME"};

using Summary = wire::ApplicationSummary::Reader;
using ChangeBuilder = wire::ApplicationChange::Builder;
using Show = void (*)(JsonWriter&, Summary, Time now);

void show_state(JsonWriter& json, Summary application, Time /*now*/) {
  json.text("state", state_name(application.getState()));
}

void show_queue(JsonWriter& json, Summary application, Time /*now*/) {
  json.text("queue", view(application.getQueue()));
}

void show_priority(JsonWriter& json, Summary application, Time /*now*/) {
  json.integer("priority", application.getPriority());
}

void show_timeout(JsonWriter& json, Summary application, Time now) {
  write_lifetime(json.object("timeout"), application, now);
}

void show_timeouts(JsonWriter& json, Summary application, Time now) {
  write_lifetime(json.object("timeouts").array("timeout").object(), application, now);
}

WebReply shown(WebCalls& calls, Show show, Summary application) {
  JsonWriter json;
  show(json, application, calls.host().now());
  return json.reply();
}

WebAnswer read_setting(WebCalls& calls, Show show, const WebRequest& request) {
  return calls.ask_application(request, [&calls, show](wire::ApplicationReport::Reader report) {
    return shown(calls, show, report.getSummary());
  });
}

WebAnswer change_setting(WebCalls& calls, const WebRequest& request, Show show,
                         const std::function<void(ChangeBuilder)>& fill) {
  const auto change = Message::make<wire::ApplicationChange>([&](ChangeBuilder out) {
    to_wire(application_named(request.captures[0]), out.initApplication());
    fill(out);
  });
  return calls.ask_as_user(request, change, [&calls, show](const Message& reply) {
    return shown(calls, show, reply.as<wire::Reply>().getApplication().getSummary());
  });
}

WebAnswer put_state(WebCalls& calls, const WebRequest& request) {
  const JsonBody body = JsonBody::parse(request.body);
  const std::string state = body["state"].required().text();
  const std::string reason = body["diagnostics"].text();
  if (state == "KILLED") {
    return change_setting(calls, request, show_state,
                          [&](ChangeBuilder out) { out.setKill(reason); });
  }
  return calls.ask_application(request, [&calls, state](wire::ApplicationReport::Reader report) {
    if (state != state_name(report.getSummary().getState())) {
      throw WebRefusal{400, "KILLED is the only state that an application can be put in"};
    }
    return shown(calls, show_state, report.getSummary());
  });
}

WebAnswer put_queue(WebCalls& calls, const WebRequest& request) {
  const std::string queue = JsonBody::parse(request.body)["queue"].required().text();
  return change_setting(calls, request, show_queue, [&](ChangeBuilder out) { out.setMove(queue); });
}

WebAnswer put_priority(WebCalls& calls, const WebRequest& request) {
  const int32_t priority = JsonBody::parse(request.body)["priority"].required().small_integer();
  return change_setting(calls, request, show_priority,
                        [&](ChangeBuilder out) { out.setPriority(priority); });
}

WebAnswer put_timeout(WebCalls& calls, const WebRequest& request) {
  const JsonBody timeout = JsonBody::parse(request.body)["timeout"].required();
  one_of(kTimeoutTypes, timeout["type"].required().text(), "the timeout's type");
  const int64_t deadline = hadoop::parse_deadline(timeout["expiryTime"].required().text());
  return change_setting(calls, request, show_timeout,
                        [&](ChangeBuilder out) { out.setDeadline(deadline); });
}

WebAnswer get_timeout(WebCalls& calls, const WebRequest& request) {
  one_of(kTimeoutTypes, request.captures[1], "the timeout's type");
  return read_setting(calls, show_timeout, request);
}

}  // namespace

void add_change_routes(Router& router, WebCalls& calls) {
  const auto reading = [&calls](Show show) {
    return std::bind_front(read_setting, std::ref(calls), show);
  };
  router.add("GET", "/ws/v1/cluster/apps/*/state", reading(show_state));
  router.add("GET", "/ws/v1/cluster/apps/*/queue", reading(show_queue));
  router.add("GET", "/ws/v1/cluster/apps/*/priority", reading(show_priority));
  router.add("GET", "/ws/v1/cluster/apps/*/timeouts", reading(show_timeouts));
  router.add("GET", "/ws/v1/cluster/apps/*/timeouts/*", calls.with(get_timeout));
  router.add("PUT", "/ws/v1/cluster/apps/*/state", calls.with(put_state));
  router.add("PUT", "/ws/v1/cluster/apps/*/queue", calls.with(put_queue));
  router.add("PUT", "/ws/v1/cluster/apps/*/priority", calls.with(put_priority));
  router.add("PUT", "/ws/v1/cluster/apps/*/timeout", calls.with(put_timeout));
}

}  // namespace heddle
