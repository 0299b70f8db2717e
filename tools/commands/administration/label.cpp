#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tools/cli/json_output.h"
#include "tools/cli/terminal.h"
#include "tools/client/client_settings.h"
#include "tools/client/manager_client.h"

namespace heddle {
namespace {

int label_host(const Arguments& arguments) {
  const std::string host = arguments.text("HOST").value();
  const std::string label = arguments.text("LABEL").value_or("");
  if (label.empty() != arguments.flag("--clear"))
    throw UsageError("give either a LABEL or --clear");
  ManagerClient(client_settings(arguments).manager).call([&](wire::Request::Builder request) {
    request.initLabelHost().setHost(host);
    request.getLabelHost().setLabel(label);
  });
  if (arguments.json()) {
    print_json({{"host", host}, {"label", label}});
  } else if (label.empty()) {
    print(fmt::format("{} has the label that its agent gives it.\n", printable(host)));
  } else {
    print(fmt::format("{} has the label {}.\n", printable(host), printable(label)));
  }
  return kExitDone;
}

const Registration kLabel(
    {.name = "label",
     .summary = "Give a host's nodes a label, in place of their agent's",
     .options = {{.name = "HOST", .help = "A node's name without its port", .required = true},
                 {"LABEL", "", "The label to give it"},
                 {"--clear", "", "Go back to the agent's label"}},
     .prints_data = true,
     .run = label_host});

}  // namespace
}  // namespace heddle
