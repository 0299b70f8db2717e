#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tools/cli/json_output.h"
#include "tools/cli/terminal.h"
#include "tools/client/client_settings.h"
#include "tools/client/manager_client.h"

namespace heddle {
namespace {

int run_drain(const Arguments& arguments) {
  const std::string host = arguments.text("HOST").value();
  const bool cancel = arguments.flag("--cancel");
  const std::optional<Duration> timeout =
      arguments.text("--timeout") == "0" ? Duration::zero() : arguments.seconds("--timeout");
  if (cancel && timeout) throw UsageError("give either --timeout or --cancel");
  ManagerClient(client_settings(arguments).manager).call([&](wire::Request::Builder request) {
    auto drain = request.initDrain();
    drain.setHost(host);
    drain.setCancel(cancel);
    if (timeout) drain.setTimeoutMicros(timeout->count());
  });
  if (arguments.json()) {
    print_json({{"host", host},
                {"draining", !cancel},
                {"timeout_s", timeout ? Json(to_seconds(*timeout)) : Json()}});
  } else if (cancel) {
    print(fmt::format("{} no longer drains.\n", printable(host)));
  } else {
    print(fmt::format("{} takes no new work. Its containers {}; `heddle nodes` shows them.\n",
                      printable(host),
                      timeout ? fmt::format("are stopped after {:g} s", to_seconds(*timeout))
                              : "run to their end"));
  }
  return kExitDone;
}

const Registration kDrain(
    {.name = "drain",
     .summary = "Give a host's nodes no new work, and let what runs there finish",
     .options = {{.name = "HOST", .help = "A node's name without its port", .required = true},
                 {"--timeout", "SECONDS", "Stop what still runs after this long (default: never)"},
                 {"--cancel", "", "Let the host take work again"}},
     .prints_data = true,
     .run = run_drain});

}  // namespace
}  // namespace heddle
