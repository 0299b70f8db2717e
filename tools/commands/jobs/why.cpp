#include "actors/gateway/reports/report_json.h"
#include "actors/runtime/wire_values.h"
#include "messages/message.h"
#include "tools/cli/terminal.h"
#include "tools/client/client_settings.h"
#include "tools/client/manager_client.h"
#include "tools/client/report_text.h"

namespace heddle {
namespace {

int explain_wait(const Arguments& arguments) {
  const ApplicationId id = application_argument(arguments);
  ManagerClient client(client_settings(arguments).manager);
  const Message reply = client.call([&](auto request) { to_wire(id, request.initWhy()); });
  const auto reasons = reply.as<wire::Reply>().getReasons();
  std::string text;
  for (const auto reason : reasons) text += printable(view(reason.getMessage())) + '\n';
  arguments.json() ? print_json(ReportJson().records("reasons", reasons)) : print(text);
  return kExitDone;
}

const Registration kWhy({.name = "why",
                         .summary = "Say what holds an application back",
                         .options = {application_option()},
                         .prints_data = true,
                         .run = explain_wait});

}  // namespace
}  // namespace heddle
