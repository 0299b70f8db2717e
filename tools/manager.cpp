#include "actors/manager/manager.h"

#include <fmt/format.h>

#include <thread>

#include "actors/gateway/gateway.h"
#include "tools/cli/subcommand.h"
#include "tools/client/manager_client.h"
#include "tools/daemon/foreground.h"

namespace heddle {
namespace {

int run_manager(const Arguments& arguments) {
  Foreground foreground;
  const ConfigurationSource source = arguments.configuration_source();
  const std::shared_ptr files = files_on_disk(source);
  const auto configuration = std::make_shared<const Configuration>(files->load(source.types, {}));
  throw_if_any(configuration->errors);
  throw_if_any(configuration->nodes.missing_lists());
  const Properties& site = configuration->site;
  const ManagerOptions options = ManagerOptions::from(site);
  CafHostSettings hosting = foreground.host_settings(site);
  hosting.threads =
      static_cast<size_t>(site.integer("heddle.manager.threads")
                              .value_or(std::clamp(std::thread::hardware_concurrency(), 2U, 8U)));

  // Ports before the store, so that a manager that cannot listen leaves nothing behind.
  Gateway gateway(site);
  const std::shared_ptr backend = open_sqlite_backend(
      site.text("heddle.manager.state-dir").value_or("/var/lib/heddle/manager"));
  const auto host = make_caf_host(hosting);
  for (const std::string& warning : configuration->warnings) host->log(LogLevel::warning, warning);
  Manager manager(*host, {.options = options,
                          .configuration = configuration,
                          .files = files,
                          .backend = backend,
                          .store_worker = make_thread_worker(*host),
                          .file_worker = make_thread_worker(*host),
                          .account = account_name(),
                          .plan_worker = make_thread_worker(*host),
                          .source = source});
  gateway.serve(*host, manager);
  host->log(
      LogLevel::info,
      fmt::format(
          "listening for clients on {}, agents on {} and HTTP on {}; for Hadoop's clients on {}",
          gateway.client_address().to_string(), gateway.agent_address().to_string(),
          gateway.web_address().to_string(), gateway.hadoop_client_address().to_string()));
  const int status = foreground.wait();
  gateway.stop();
  return status;
}

const Registration kManager({.name = "manager",
                             .summary = "Run the cluster's manager, in the foreground",
                             .run = run_manager});

}  // namespace
}  // namespace heddle
