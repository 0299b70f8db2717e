#include "actors/gateway/reports/report_fields.h"
#include "actors/gateway/reports/report_json.h"
#include "actors/runtime/wire_values.h"
#include "messages/application_states.h"
#include "tools/cli/table.h"
#include "tools/cli/terminal.h"
#include "tools/client/application_report.h"
#include "tools/client/client_settings.h"
#include "tools/client/manager_client.h"
#include "tools/client/report_text.h"

namespace heddle {
namespace {

using Summaries = capnp::List<wire::ApplicationSummary>::Reader;

void print_apps_json(Summaries applications) {
  ReportJson json;
  json.list("apps");
  for (const auto application : applications) {
    json.object();
    write_summary(json, application);
    json.end();
  }
  print_json(json);
}

std::string apps_text(Summaries applications) {
  Table table(
      {"ID", "USER", "QUEUE", "STATE", "FINAL STATUS", "TASKS", "SUBMITTED", "TIME", "NAME"});
  for (const auto each : applications) {
    const bool ended = has_ended(each);
    table.add({to_string(from_wire(each.getId())), each.getUser(), each.getQueue(),
               state_name(each.getState()), ended ? state_name(each.getFinalStatus()) : "-",
               each.hasAttempt() ? "-" : std::to_string(each.getTasks()),
               time_text(each.getSubmittedAt()),
               elapsed_text(each.getSubmittedAt(), each.getFinishedAt()), each.getName()});
  }
  return table.to_string();
}

int list_apps(const Arguments& arguments) {
  ManagerClient client(client_settings(arguments).manager);
  const Message reply = client.call([](auto request) { request.setApplications(); });
  const auto applications = reply.as<wire::Reply>().getApplications();
  arguments.json() ? print_apps_json(applications) : print(apps_text(applications));
  return kExitDone;
}

const Registration kApps({.name = "apps",
                          .summary = "List the applications, live and ended",
                          .prints_data = true,
                          .run = list_apps});

}  // namespace
}  // namespace heddle
