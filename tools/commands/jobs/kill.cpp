#include <fmt/core.h>

#include "actors/gateway/reports/report_fields.h"
#include "actors/gateway/reports/report_json.h"
#include "actors/runtime/wire_values.h"
#include "tools/cli/terminal.h"
#include "tools/client/application_report.h"
#include "tools/client/client_settings.h"
#include "tools/client/job_watch.h"
#include "tools/client/manager_client.h"
#include "tools/client/report_text.h"

namespace heddle {
namespace {

int kill_job(const Arguments& arguments) {
  const ApplicationId id = application_argument(arguments);
  const ClientSettings settings = client_settings(arguments);
  ManagerClient client(settings.manager);
  client.call([&](auto request) { to_wire(id, request.initKill()); });
  JobConsole console({});
  watch_job(client, console, {.application = id, .patience = settings.patience});

  const Message reply = fetch_report(client, id, /*with_view=*/false);
  const auto summary = reply.as<wire::Reply>().getApplication().getSummary();
  if (arguments.json()) {
    ReportJson json;
    write_summary(json, summary);
    print_json(json);
  } else if (summary.getFinalStatus() == wire::FinalStatus::KILLED) {
    print(fmt::format("Killed {}.\n", to_string(id)));
  } else {
    print(fmt::format("{} had already ended as {}.\n", to_string(id),
                      state_name(summary.getFinalStatus())));
  }
  return kExitDone;
}

const Registration kKill({.name = "kill",
                          .summary = "Kill an application, and wait for its containers to stop",
                          .options = {application_option()},
                          .prints_data = true,
                          .run = kill_job});

}  // namespace
}  // namespace heddle
