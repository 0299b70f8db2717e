#include <nlohmann/json.hpp>

#include "tools/cli/json_output.h"
#include "tools/cli/table.h"
#include "tools/cli/terminal.h"
#include "tools/client/client_settings.h"
#include "tools/client/manager_client.h"
#include "tools/client/report_text.h"

namespace heddle {
namespace {

using Events = capnp::List<wire::Event>::Reader;

Json events_json(Events events) {
  Json list = Json::array();
  for (const auto event : events) {
    list.push_back({{"time_ms", time_json(event.getTime())},
                    {"kind", view(event.getKind())},
                    {"message", view(event.getMessage())}});
  }
  return {{"events", std::move(list)}};
}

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
  arguments.json() ? print_json(events_json(events)) : print(events_text(events));
  return kExitDone;
}

const Registration kEvents(
    {.name = "events",
     .summary = "List recent preemptions, evictions, lost nodes, reloads and faults",
     .prints_data = true,
     .run = list_events});

}  // namespace
}  // namespace heddle
