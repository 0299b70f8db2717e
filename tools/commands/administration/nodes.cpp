#include <fmt/core.h>

#include "actors/gateway/reports/report_fields.h"
#include "actors/gateway/reports/report_json.h"
#include "messages/node_states.h"
#include "tools/cli/table.h"
#include "tools/cli/terminal.h"
#include "tools/client/client_settings.h"
#include "tools/client/manager_client.h"
#include "tools/client/report_text.h"

namespace heddle {
namespace {

using NodeReports = capnp::List<wire::NodeReport>::Reader;

std::string holding_text(Amounts amounts, int64_t containers) {
  return containers == 0 ? "-" : fmt::format("{} in {}", amounts_text(amounts), containers);
}

std::string nodes_text(NodeReports nodes) {
  Table table({"NODE", "STATE", "CAPACITY", "GUARANTEED", "OPPORTUNISTIC", "MEASURED", "KIND",
               "RACK", "LABEL"});
  Table notes;
  for (const auto node : nodes) {
    table.add({node.getName(), state_name(node.getState()), amounts_text(node.getCapacity()),
               holding_text(node.getGuaranteed(), node.getGuaranteedContainers()),
               holding_text(node.getOpportunistic(), node.getOpportunisticContainers()),
               fmt::format("{} {:.2f}c", size_text(node.getMeasuredMemoryMb()),
                           node.getMeasuredMilliVcores() / 1000.0),
               kind_of(node), node.getRack(), node.getLabel()});
    if (node.getState() != wire::NodeState::RUNNING && node.getHealthReport().size() != 0) {
      notes.add({node.getName(), node.getHealthReport()});
    }
    for (const auto notice : node.getNotices()) notes.add({node.getName(), notice});
  }
  const std::string why = notes.to_string();
  return why.empty() ? table.to_string() : table.to_string() + '\n' + why;
}

int list_nodes(const Arguments& arguments) {
  ManagerClient client(client_settings(arguments).manager);
  const Message reply = client.call([](auto request) { request.setNodes(); });
  const auto nodes = reply.as<wire::Reply>().getNodes();
  arguments.json() ? print_json(ReportJson().records("nodes", nodes)) : print(nodes_text(nodes));
  return kExitDone;
}

const Registration kNodes({.name = "nodes",
                           .summary = "List the nodes, with what they hold and really use",
                           .prints_data = true,
                           .run = list_nodes});

}  // namespace
}  // namespace heddle
