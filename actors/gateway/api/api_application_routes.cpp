#include "actors/gateway/api/api_json.h"
#include "actors/gateway/api/api_parameters.h"
#include "actors/gateway/proxy/tracking_url.h"
#include "actors/gateway/routes.h"
#include "actors/gateway/yarn_reports.h"
#include "actors/runtime/wire_values.h"
#include "messages/internal/yarn.capnp.h"

namespace heddle::api {
namespace {

constexpr std::array kApplicationOrders = {
    SortName{"id", wire::SortKey::NATURAL},         SortName{"name", wire::SortKey::NAME},
    SortName{"user", wire::SortKey::USER},          SortName{"queue", wire::SortKey::QUEUE},
    SortName{"state", wire::SortKey::STATE},        SortName{"submitted", wire::SortKey::SUBMITTED},
    SortName{"held", wire::SortKey::HELD},          SortName{"pending", wire::SortKey::PENDING},
    SortName{"preempted", wire::SortKey::PREEMPTED}};

void write_summary(Writer& json, wire::ApplicationSummary::Reader application) {
  const auto usage = application.getUsage();
  json.text("id", to_string(from_wire(application.getId())));
  json.text("name", view(application.getName())).text("user", view(application.getUser()));
  json.text_or_null("type", view(application.getType()));
  json.text("queue", view(application.getQueue())).text("label", view(application.getLabel()));
  json.text("state", hadoop::yarn_name(application.getState()));
  json.text("final_status", hadoop::yarn_name(application.getFinalStatus()));
  json.integer("priority", application.getPriority()).list("tags");
  for (const auto tag : application.getTags()) json.text("", view(tag));
  json.end().decimal("progress", application.getProgress());
  json.time("submitted_ms", application.getSubmittedAt());
  json.time("started_ms", application.getStartedAt());
  json.time("finished_ms", application.getFinishedAt());
  json.integer("containers", usage.getContainers());
  json.amounts("held", usage.getHeld()).amounts("pending", usage.getPending());
  json.preempted("preempted", usage.getPreempted());
}

WebAnswer get_applications(WebCalls& calls, const WebRequest& request) {
  const auto fill = [&](wire::Query::Builder query) {
    auto selection = query.initApplications();
    read_page(request, selection);
    read_states(request, capnp::Schema::from<wire::ApplicationState>(), selection);
    read_order(request, kApplicationOrders, calls.environment().settings()->plan().types,
               selection);
    selection.setQueue(request.parameter("queue"));
    selection.setUser(request.parameter("user"));
  };
  return answer_from_views(calls, request, fill, [](Writer& json, wire::Findings::Reader found) {
    json.integer("total", found.getTotal()).list("applications");
    for (const auto application : found.getApplications()) {
      json.object();
      write_summary(json, application);
      json.end();
    }
  });
}

void write_attempts(Writer& json, wire::ApplicationReport::Reader report) {
  const ApplicationId id = from_wire(report.getSummary().getId());
  json.list("attempts");
  for (const auto attempt : report.getAttempts()) {
    const ContainerId master{attempt.getMasterContainer()};
    json.object().text("id", attempt_name(id, attempt.getNumber()));
    json.integer("number", attempt.getNumber())
        .text("state", hadoop::yarn_name(attempt.getState()));
    json.text_or_null("master",
                      master.value == 0 ? "" : container_name(id, master, attempt.getNumber()));
    json.text_or_null("node", view(attempt.getMasterNode()));
    json.time("started_ms", attempt.getStartedAt()).time("finished_ms", attempt.getFinishedAt());
    json.text("diagnostics", view(attempt.getDiagnostics()));
    json.preempted("preempted", attempt.getPreempted()).end();
  }
  json.end();
}

void write_tasks(Writer& json, wire::ApplicationReport::Reader report) {
  if (report.getSummary().hasType()) {
    json.null("task_counts");
    return;
  }
  json.object("task_counts").integer("waiting", report.getTasksWaiting());
  json.integer("running", report.getTasksRunning())
      .integer("succeeded", report.getTasksSucceeded());
  json.integer("failed", report.getTasksFailed()).end();
}

WebReply report_reply(WebCalls& calls, wire::ApplicationReport::Reader report) {
  const auto application = report.getSummary();
  Writer json(calls);
  write_summary(json, application);
  json.time("deadline_ms", application.getDeadline());
  json.text("diagnostics", view(report.getDiagnostics()));
  json.amounts("resource_seconds", application.getUsage().getResourceSeconds());
  const bool has_pages =
      TrackingUrl::parse(view(application.getAttempt().getTrackingUrl())).has_value();
  json.text_or_null("proxy_path",
                    has_pages ? hadoop::proxy_url("", from_wire(application.getId())) : "");
  if (report.hasView()) {
    json.amounts("headroom", report.getView().getHeadroom());
    json.amounts("user_limit", report.getView().getUserLimit());
  } else {
    json.null("headroom").null("user_limit");
  }
  write_tasks(json, report);
  write_attempts(json, report);
  return json.reply();
}

WebAnswer get_application(WebCalls& calls, const WebRequest& request) {
  const auto status = Message::make<wire::Request>([&](wire::Request::Builder out) {
    to_wire(application_named(request.captures[0]), out.initStatus().initApplication());
    out.getStatus().setWithView(true);
    out.getStatus().setWithContainers(false);
  });
  return calls.ask(request, status, [&calls](const Message& reply) {
    return report_reply(calls, reply.as<wire::Reply>().getApplication());
  });
}

WebAnswer get_why(WebCalls& calls, const WebRequest& request) {
  const auto why = Message::make<wire::Request>([&](wire::Request::Builder out) {
    to_wire(application_named(request.captures[0]), out.initWhy());
  });
  return calls.ask(request, why, [](const Message& reply) {
    JsonWriter json;
    json.list("reasons");
    for (const auto reason : reply.as<wire::Reply>().getReasons()) {
      json.object().text("code", view(reason.getCode()));
      json.text("message", view(reason.getMessage())).end();
    }
    return json.reply();
  });
}

WebAnswer post_kill(WebCalls& calls, const WebRequest& request) {
  const auto kill =
      Message::make<wire::ApplicationChange>([&](wire::ApplicationChange::Builder out) {
        to_wire(application_named(request.captures[0]), out.initApplication());
        out.setKill("");
      });
  return calls.ask_as_user(request, kill, [&calls](const Message& reply) {
    return report_reply(calls, reply.as<wire::Reply>().getApplication());
  });
}

}  // namespace

void add_application_routes(Router& router, WebCalls& calls) {
  router.add("GET", "/api/v1/applications", calls.with(get_applications));
  router.add("GET", "/api/v1/applications/*", calls.with(get_application));
  router.add("GET", "/api/v1/applications/*/why", calls.with(get_why));
  router.add("POST", "/api/v1/applications/*/kill", calls.with(post_kill));
}

}  // namespace heddle::api
