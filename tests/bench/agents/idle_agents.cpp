// A cluster's worth of agents with nothing to run: idle_agents AGENT_ADDRESS COUNT HOSTS_DIR.
// Each is the real agent's actor on a simulated machine, with a TLS connection of its own. They are
// spread over the hosts that have a folder in HOSTS_DIR, from `heddle certificates`. It prints
// "ready", connects them all at the first line of standard input, and ends with that input.

#include <fmt/core.h>
#include <sys/resource.h>

#include <iostream>
#include <list>

#include "actors/agent/agent.h"
#include "actors/net/link/agent_link.h"
#include "actors/net/tls/certificate.h"
#include "actors/runtime/caf/caf_host.h"
#include "actors/security/agent_credentials.h"
#include "policies/config/files/properties.h"
#include "policies/config/keys/daemon_keys.h"
#include "policies/model/input_error.h"
#include "tests/soak/paced_machine.h"

namespace heddle {
namespace {

// More than the manager has. Real agents answer at once, and with one thread these would lag it.
constexpr size_t kLinkThreads = 4;
constexpr size_t kSpareDescriptors = 100;

void allow_connections(size_t count) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  if (limit.rlim_max < count + kSpareDescriptors || setrlimit(RLIMIT_NOFILE, &limit) != 0) {
    throw InputError(fmt::format("raise `ulimit -Hn` to {}", count + kSpareDescriptors));
  }
}

struct CertifiedHost {
  std::string name;
  std::shared_ptr<LinkTls> tls;
};

std::vector<CertifiedHost> node_hosts_in(const std::filesystem::path& folder) {
  std::vector<CertifiedHost> hosts;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (!exists(certificate_file(entry.path(), LinkRole::node))) continue;
    Properties site;
    site.set(keys::kTlsFolder, entry.path().string());
    const std::string name = entry.path().filename();
    hosts.push_back({name, LinkTls::for_node(site, name)});
  }
  if (hosts.empty()) throw InputError(folder.string() + " holds no node's certificate");
  return hosts;
}

void hold_agents(const Endpoint& manager, size_t count, const std::vector<CertifiedHost>& hosts) {
  allow_connections(count);
  std::list<PacedMachine> machines;
  const auto host = make_caf_host({.threads = 1, .log_level = LogLevel::error});
  std::array<std::vector<AgentLinkSettings>, kLinkThreads> links_by_thread;
  for (size_t number = 0; number < count; ++number) {
    const auto& [name, tls] = hosts[number % hosts.size()];
    const std::string node = fmt::format("{}:{}", name, 1 + number / hosts.size());
    PacedMachine& machine =
        machines.emplace_back(number, [](ApplicationId, uint32_t) { return SimulatedProgram{}; });
    start_agent(*host, machine,
                {.name = node, .capacity = {{"memory-mb", 64 * 1024}, {"vcores", 16}}});
    links_by_thread[number % kLinkThreads].push_back(
        {.managers = {manager}, .node = node, .credentials = agent_credentials(*host, {}, tls)});
  }

  std::cout << "ready\n" << std::flush;
  std::string line;
  if (!std::getline(std::cin, line)) return;
  std::list<AgentLink> threads;
  for (auto& links : links_by_thread) {
    if (!links.empty()) threads.emplace_back(*host, std::move(links));
  }
  while (std::getline(std::cin, line)) continue;
}

}  // namespace
}  // namespace heddle

int main(int count, char** words) try {
  if (count != 4) throw heddle::InputError("usage: idle_agents AGENT_ADDRESS COUNT HOSTS_DIR");
  heddle::hold_agents(heddle::parse_endpoint(words[1], 0).value(), std::stoul(words[2]),
                      heddle::node_hosts_in(words[3]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
