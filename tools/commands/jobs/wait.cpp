#include "tools/client/application_report.h"
#include "tools/client/client_settings.h"
#include "tools/client/job_watch.h"
#include "tools/client/manager_client.h"

namespace heddle {
namespace {

int wait_for_job(const Arguments& arguments) {
  const ApplicationId id = application_argument(arguments);
  const ClientSettings settings = client_settings(arguments);
  ManagerClient client(settings.manager);
  fetch_report(client, id, /*with_view=*/false);  // Patience begins once the job is known to exist.
  JobConsole console({});
  const WatchOutcome outcome = watch_job(
      client, console, {.application = id, .patience = settings.patience, .narrate = true});
  if (arguments.json()) {
    print_report_json(fetch_report(client, id, false).as<wire::Reply>().getApplication());
  }
  return outcome.succeeded && !outcome.lost_output ? kExitDone : kExitFailed;
}

const Registration kWait({.name = "wait",
                          .summary = "Wait for an application to end, and exit as 'run' would have",
                          .options = {application_option()},
                          .prints_data = true,
                          .run = wait_for_job});

}  // namespace
}  // namespace heddle
