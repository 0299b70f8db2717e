#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tools/cli/json_output.h"
#include "tools/cli/table.h"
#include "tools/cli/terminal.h"
#include "tools/client/client_settings.h"
#include "tools/client/manager_client.h"
#include "tools/client/report_text.h"

namespace heddle {
namespace {

using NodeReports = capnp::List<wire::NodeReport>::Reader;

double measured_vcores(wire::NodeReport::Reader node) {
  return node.getMeasuredMilliVcores() / 1000.0;
}

const char* node_kind(wire::NodeReport::Reader node) { return node.getStock() ? "stock" : "agent"; }

Json nodes_json(NodeReports nodes) {
  Json list = Json::array();
  for (const auto node : nodes) {
    list.push_back(
        {{"node", view(node.getName())},
         {"state", state_name(node.getState())},
         {"kind", node_kind(node)},
         {"version", view(node.getVersion())},
         {"http_address", view(node.getHttpAddress())},
         {"health_report", view(node.getHealthReport())},
         {"rack", view(node.getRack())},
         {"label", view(node.getLabel())},
         {"capacity", amounts_json(node.getCapacity())},
         {"guaranteed", amounts_json(node.getGuaranteed())},
         {"opportunistic", amounts_json(node.getOpportunistic())},
         {"measured",
          {{kMemoryName, node.getMeasuredMemoryMb()}, {kVcoresName, measured_vcores(node)}}},
         {"guaranteed_containers", node.getGuaranteedContainers()},
         {"opportunistic_containers", node.getOpportunisticContainers()}});
  }
  return {{"nodes", std::move(list)}};
}

std::string holding_text(Amounts amounts, int64_t containers) {
  return containers == 0 ? "-" : fmt::format("{} in {}", amounts_text(amounts), containers);
}

std::string nodes_text(NodeReports nodes) {
  Table table({"NODE", "STATE", "CAPACITY", "GUARANTEED", "OPPORTUNISTIC", "MEASURED", "KIND",
               "RACK", "LABEL"});
  Table notes;
  for (const auto node : nodes) {
    table.add(
        {node.getName(), state_name(node.getState()), amounts_text(node.getCapacity()),
         holding_text(node.getGuaranteed(), node.getGuaranteedContainers()),
         holding_text(node.getOpportunistic(), node.getOpportunisticContainers()),
         fmt::format("{} {:.2f}c", size_text(node.getMeasuredMemoryMb()), measured_vcores(node)),
         node_kind(node), node.getRack(), node.getLabel()});
    if (node.getState() != wire::NodeState::RUNNING && node.getHealthReport().size() != 0) {
      notes.add({node.getName(), node.getHealthReport()});
    }
  }
  const std::string why = notes.to_string();
  return why.empty() ? table.to_string() : table.to_string() + '\n' + why;
}

int list_nodes(const Arguments& arguments) {
  ManagerClient client(client_settings(arguments).manager);
  const Message reply = client.call([](auto request) { request.setNodes(); });
  const auto nodes = reply.as<wire::Reply>().getNodes();
  arguments.json() ? print_json(nodes_json(nodes)) : print(nodes_text(nodes));
  return kExitDone;
}

const Registration kNodes({.name = "nodes",
                           .summary = "List the nodes, with what they hold and really use",
                           .prints_data = true,
                           .run = list_nodes});

}  // namespace
}  // namespace heddle
