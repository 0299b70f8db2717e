#include "actors/simulation/workload.h"

#include <fmt/core.h>

#include "policies/model/setting_text.h"

namespace heddle {

std::string simulated_node_name(std::string_view host, size_t number) {
  if (host.empty()) return fmt::format("node-{}:8041", number);
  const size_t colon = host.rfind(':');
  const bool has_port = colon != std::string_view::npos && parse_integer(host.substr(colon + 1));
  return has_port ? std::string(host) : fmt::format("{}:8041", host);
}

std::vector<SimulatedNode> like_nodes(size_t count, const NamedResources& capacity) {
  std::vector<SimulatedNode> nodes;
  for (size_t number = 1; number <= count; ++number) {
    nodes.push_back({simulated_node_name("", number), capacity});
  }
  return nodes;
}

}  // namespace heddle
