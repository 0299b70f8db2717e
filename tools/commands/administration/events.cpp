#include "actors/gateway/reports/report_json.h"
#include "tools/cli/table.h"
#include "tools/cli/terminal.h"
#include "tools/client/client_settings.h"
#include "tools/client/manager_client.h"
#include "tools/client/report_text.h"

namespace heddle {
namespace {

using Events = capnp::List<wire::Event>::Reader;

std::string events_text(Events events) {
  Table table({"TIME", "KIND", "MESSAGE"});
  for (const auto event : events)
    table.add({time_text(event.getTime()), event.getKind(), event.getMessage()});
  return table.to_string();
}

int list_events(const Arguments& arguments) {
  ManagerClient client(client_settings(arguments).manager);
  const Message reply = client.call([](auto request) { request.setEvents(); });
  const auto events = reply.as<wire::Reply>().getEvents();
  arguments.json() ? print_json(ReportJson().records("events", events))
                   : print(events_text(events));
  return kExitDone;
}

const Registration kEvents(
    {.name = "events",
     .summary = "List recent preemptions, evictions, lost nodes, reloads and faults",
     .prints_data = true,
     .run = list_events});

}  // namespace
}  // namespace heddle
