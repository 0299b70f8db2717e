#include <fmt/core.h>

#include "actors/gateway/reports/report_fields.h"
#include "actors/gateway/routes.h"
#include "actors/gateway/view_queries.h"
#include "actors/gateway/web_calls.h"
#include "actors/gateway/yarn_rest/rest_values.h"
#include "actors/manager/addresses.h"
#include "actors/net/http/json_writer.h"
#include "actors/net/http/web_request.h"
#include "actors/net/sockets/endpoint.h"
#include "messages/message.h"
#include "messages/node_states.h"

namespace heddle {
namespace {

constexpr std::array kYarnNodeStates = {"NEW",  "RUNNING",  "UNHEALTHY",       "DECOMMISSIONED",
                                        "LOST", "REBOOTED", "DECOMMISSIONING", "SHUTDOWN"};

void write_measured_use(JsonWriter& json, wire::NodeReport::Reader node, const Resources& size) {
  const int64_t memory_mb = node.getMeasuredMemoryMb();
  const int64_t millivcores = node.getMeasuredMilliVcores();
  json.decimal("memUtilization", percent_of(memory_mb, size[kMemory]));
  json.decimal("cpuUtilization", percent_of(millivcores, 1000 * size[kVcores]));
  json.object("resourceUtilization").integer("aggregatedContainersPhysicalMemoryMB", memory_mb);
  json.decimal("containersCPUUsage", static_cast<double>(millivcores) / 1000).end();
}

void write_allocation(JsonWriter& json, wire::NodeReport::Reader node, const ResourceTypes& types) {
  const auto dense = [&](Amounts amounts) { return dense_amounts(types, amounts); };
  const Resources size = dense(node.getCapacity());
  const Resources guaranteed = dense(node.getGuaranteed());
  const Resources opportunistic = dense(node.getOpportunistic());
  const Resources available = has_left(node) ? Resources() : size - guaranteed;
  json.text("nodeHTTPAddress", has_left(node) ? "" : view(node.getHttpAddress()));
  json.integer("numContainers", node.getGuaranteedContainers() + node.getOpportunisticContainers());
  json.integer("usedMemoryMB", guaranteed[kMemory]).integer("availMemoryMB", available[kMemory]);
  json.integer("usedVirtualCores", guaranteed[kVcores]);
  json.integer("availableVirtualCores", available[kVcores]);
  write_resources(json, "usedResource", guaranteed, types);
  write_resources(json, "availableResource", available, types);
  write_resources(json, "totalResource", size, types);
  write_measured_use(json, node, size);

  json.integer("numRunningOpportContainers", node.getOpportunisticContainers());
  json.integer("usedMemoryOpportGB", opportunistic[kMemory] / 1024);
  json.integer("usedVirtualCoresOpport", opportunistic[kVcores]).integer("numQueuedContainers", 0);
  write_resources(json, "guaranteedResourceUsed", guaranteed, types);
  write_resources(json, "opportunisticResourceUsed", opportunistic, types);
  json.integer("numGuaranteedContainers", node.getGuaranteedContainers());
  json.integer("numOpportunisticContainers", node.getOpportunisticContainers());
}

void write_node(JsonWriter& json, wire::NodeReport::Reader node, const ResourceTypes& types) {
  json.text("id", view(node.getName())).text("nodeHostName", host_of(view(node.getName())));
  json.text("rack", view(node.getRack())).text("state", state_name(node.getState()));
  json.text("version", view(node.getVersion())).text("healthReport", view(node.getHealthReport()));
  json.integer("lastHealthUpdate", to_millis(node.getHealthReportedAt()));
  if (node.getLabel().size() > 0) json.array("nodeLabels").text("", view(node.getLabel())).end();
  json.object("allocationTags").end().object("nodeAttributesInfo").end();
  write_allocation(json, node, types);
}

WebAnswer list_nodes(WebCalls& calls, const WebRequest& request) {
  std::set<std::string> states;
  for (const std::string& state : request.parameter_list("states")) {
    states.insert(one_of(kYarnNodeStates, state, "states", kIllegalArgument));
  }
  const auto reply = [&calls](const Message& found) {
    const auto settings = calls.settings();
    JsonWriter json;
    json.object("nodes").array("node");
    for (const auto node : found.as<wire::Findings>().getNodes()) {
      write_node(json.object(), node, settings->plan().types);
      json.end();
    }
    return json.reply();
  };
  const auto is_wanted = [&](wire::NodeState state) {
    return states.empty() || states.contains(state_name(state));
  };
  return calls.ask(request, nodes_query(is_wanted), reply);
}

WebAnswer one_node(WebCalls& calls, const WebRequest& request) {
  const std::string& name = request.captures[0];
  if (parse_endpoint(name, 0).value_or(Endpoint()).port == 0) {
    throw WebRefusal{400, fmt::format("'{}' is not a node's id, which is HOST:PORT", name),
                     kIllegalArgument};
  }
  const auto query = Message::make<wire::Query>([&](auto out) { out.setNode(name); });
  return calls.ask(request, query, [&](const Message& reply) {
    const auto found = reply.as<wire::Findings>().getNodes();
    if (found.size() == 0) throw WebRefusal{404, fmt::format("there is no node {}", name)};
    JsonWriter json;
    write_node(json.object("node"), found[0], calls.settings()->plan().types);
    return json.reply();
  });
}

}  // namespace

void add_node_routes(Router& router, WebCalls& calls) {
  router.add("GET", "/ws/v1/cluster/nodes", calls.with(list_nodes));
  router.add("GET", "/ws/v1/cluster/nodes/*", calls.with(one_node));
}

}  // namespace heddle
