#include <nlohmann/json.hpp>

#include "actors/runtime/wire_values.h"
#include "tools/cli/json_output.h"
#include "tools/cli/terminal.h"
#include "tools/client/client_settings.h"
#include "tools/client/manager_client.h"

namespace heddle {
namespace {

int explain_wait(const Arguments& arguments) {
  const ApplicationId id = application_argument(arguments);
  ManagerClient client(client_settings(arguments).manager);
  const Message reply = client.call([&](auto request) { to_wire(id, request.initWhy()); });
  Json list = Json::array();
  std::string text;
  for (const auto reason : reply.as<wire::Reply>().getReasons()) {
    list.push_back({{"code", view(reason.getCode())}, {"message", view(reason.getMessage())}});
    text += printable(view(reason.getMessage())) + '\n';
  }
  arguments.json() ? print_json({{"reasons", list}}) : print(text);
  return kExitDone;
}

const Registration kWhy({.name = "why",
                         .summary = "Say what holds an application back",
                         .options = {application_option()},
                         .prints_data = true,
                         .run = explain_wait});

}  // namespace
}  // namespace heddle
