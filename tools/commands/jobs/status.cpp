#include "tools/cli/terminal.h"
#include "tools/client/application_report.h"
#include "tools/client/client_settings.h"
#include "tools/client/manager_client.h"

namespace heddle {
namespace {

int show_status(const Arguments& arguments) {
  const ApplicationId id = application_argument(arguments);
  ManagerClient client(client_settings(arguments).manager);
  const Message reply = fetch_report(client, id, /*with_view=*/true);
  const auto report = reply.as<wire::Reply>().getApplication();
  arguments.json() ? print_report_json(report) : print(report_text(report));
  return kExitDone;
}

const Registration kStatus({.name = "status",
                            .summary = "Show an application, its headroom and its containers",
                            .options = {application_option()},
                            .prints_data = true,
                            .run = show_status});

}  // namespace
}  // namespace heddle
