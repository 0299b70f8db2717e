#include <nlohmann/json.hpp>

#include "actors/runtime/wire_values.h"
#include "messages/application_states.h"
#include "tools/cli/json_output.h"
#include "tools/cli/table.h"
#include "tools/cli/terminal.h"
#include "tools/client/application_report.h"
#include "tools/client/client_settings.h"
#include "tools/client/manager_client.h"
#include "tools/client/report_text.h"

namespace heddle {
namespace {

using Summaries = capnp::List<wire::ApplicationSummary>::Reader;

Json apps_json(Summaries applications) {
  Json list = Json::array();
  for (const auto application : applications) list.push_back(summary_json(application));
  return {{"apps", std::move(list)}};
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
  arguments.json() ? print_json(apps_json(applications)) : print(apps_text(applications));
  return kExitDone;
}

const Registration kApps({.name = "apps",
                          .summary = "List the applications, live and ended",
                          .prints_data = true,
                          .run = list_apps});

}  // namespace
}  // namespace heddle
