#include "actors/agent/agent.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include "actors/agent/configuration/agent_configuration.h"
#include "actors/agent/node_name.h"
#include "actors/agent/real_machine.h"
#include "actors/agent/services/container_server.h"
#include "actors/agent/services/status_server.h"
#include "actors/net/link/agent_link.h"
#include "actors/net/sockets/manager_address.h"
#include "actors/runtime/machine_name.h"
#include "actors/security/agent_credentials.h"
#include "policies/config/configuration.h"
#include "policies/config/keys/daemon_keys.h"
#include "policies/config/keys/key_families.h"
#include "tools/cli/subcommand.h"
#include "tools/commands/daemons/foreground.h"

namespace heddle {
namespace {

// A fault in the queues is the manager's business, and must not keep an agent from its containers.
// Security that is asked for and not given, such as Kerberos, is its business too.
Configuration load_node_configuration(const ConfigurationSource& source) {
  std::vector<std::string> errors = load_site(source).errors;
  Configuration whole = load_configuration(source);
  const auto is_fatal = [](const Finding& error) {
    const std::string file = error.place.file ? *error.place.file : "";
    return error.is_unsafe || file == "resource-types.xml" || file == "node-resources.xml";
  };
  std::ranges::copy(whole.findings.errors(is_fatal), std::back_inserter(errors));
  throw_if_any(errors);
  whole.warnings = whole.findings.warnings([](const Finding& warning) {
    return keys::is_for_agents(warning.key) || warning.key == keys::kLogAggregation.name;
  });
  return whole;
}

std::string addresses_of(const std::vector<Endpoint>& managers) {
  std::string text;
  for (const Endpoint& each : managers) text += (text.empty() ? "" : " or ") + each.to_string();
  return text;
}

// Each running container takes a descriptor.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65'536));
  setrlimit(RLIMIT_NOFILE, &limit);
}

int run_agent(const Arguments& arguments) {
  const ConfigurationSource source = arguments.configuration_source();
  const Configuration configuration = load_node_configuration(source);
  const Properties& site = configuration.site;
  Foreground foreground;
  const CafHostSettings host_settings = foreground.host_settings(site);
  AgentSettings settings = read_agent_settings(site);
  const std::vector<Endpoint> managers = kAgentAddress.to_reach_each(site);
  MachineSettings machine_settings = read_machine_settings(site, settings, source.folder);
  AgentWebAddress web = read_web_address(site);
  if (Endpoint node = read_node_address(site); node.host.empty()) {
    node.host = choose_node_host(machine_settings);
    settings.name = machine_settings.node = node.to_string();
    if (web.host == machine_name()) web.host = node.host;
  }
  const std::shared_ptr<LinkTls> tls = LinkTls::for_node(site, settings.name);
  raise_descriptor_limit();

  StatusServer status(site, web);
  settings.http_address = status.address();
  settings.version = HEDDLE_VERSION;
  RealMachine machine(std::move(machine_settings));
  ContainerServer masters(read_bind_address(site));
  const std::unique_ptr<Host> host = make_caf_host(host_settings);
  KJ_DEFER(machine.disconnect());
  for (const std::string& warning : configuration.warnings) host->log(LogLevel::warning, warning);
  host->log(LogLevel::info,
            fmt::format("The node {} offers {} to the manager at {}.", settings.name,
                        describe(settings.capacity), addresses_of(managers)));
  start_agent(*host, machine, settings);
  masters.serve(*host, settings.name);
  KJ_DEFER(masters.stop());
  status.serve(*host, settings, machine.metrics());
  KJ_DEFER(status.stop());
  host->log(LogLevel::info, fmt::format("Its metrics are at http://{}/metrics", status.address()));
  const AgentLink link(*host, {.managers = managers,
                               .node = settings.name,
                               .on_refusal = [&](const std::string& why) { foreground.fail(why); },
                               .credentials = agent_credentials(*host, site, tls)});
  return foreground.wait();
}

const Registration kAgent({.name = "agent",
                           .summary = "Run this machine's containers, in the foreground",
                           .run = run_agent});

}  // namespace
}  // namespace heddle
