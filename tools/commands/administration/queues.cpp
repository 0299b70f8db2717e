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

using QueueReports = capnp::List<wire::QueueReport>::Reader;

Json partition_json(wire::PartitionReport::Reader partition) {
  return {{"min", amounts_json(partition.getMinimum())},
          {"max", amounts_json(partition.getMaximum())},
          {"used", amounts_json(partition.getUsed())},
          {"pending", amounts_json(partition.getPending())},
          {"opportunistic", amounts_json(partition.getOpportunistic())},
          {"reserved", amounts_json(partition.getReserved())},
          {"fair_share", amounts_json(partition.getFairShare())},
          {"containers", partition.getContainers()},
          {"pending_containers", partition.getPendingContainers()}};
}

Json queue_json(wire::QueueReport::Reader queue) {
  Json json = {{"path", view(queue.getPath())},
               {"leaf", queue.getLeaf()},
               {"state", state_name(queue.getState())},
               {"running_applications", queue.getRunningApplications()},
               {"waiting_applications", queue.getWaitingApplications()},
               {"oldest_wait_since_ms", time_json(queue.getOldestWaitSince())}};
  json.update(partition_json({}));
  Json labels = Json::object();
  for (const auto partition : queue.getPartitions()) {
    const std::string label = partition.getLabel();
    (label.empty() ? json : labels[label]).update(partition_json(partition));
  }
  json["labels"] = std::move(labels);
  return json;
}

Json queues_json(QueueReports queues) {
  Json list = Json::array();
  for (const auto queue : queues) list.push_back(queue_json(queue));
  return {{"queues", std::move(list)}};
}

std::string queues_text(QueueReports queues) {
  Table table(
      {"QUEUE", "STATE", "APPS", "MIN", "MAX", "USED", "OPPORTUNISTIC", "PENDING", "OLDEST WAIT"});
  for (const auto queue : queues) {
    std::string applications = std::to_string(queue.getRunningApplications());
    if (queue.getWaitingApplications() > 0) {
      applications += fmt::format(" +{} waiting", queue.getWaitingApplications());
    }
    for (const auto partition : queue.getPartitions()) {
      const std::string_view label = view(partition.getLabel());
      const bool first = label.empty();
      table.add({first ? std::string(queue.getPath())
                       : fmt::format("{} [{}]", view(queue.getPath()), label),
                 first ? state_name(queue.getState()) : "", first ? applications : "",
                 amounts_text(partition.getMinimum()), amounts_text(partition.getMaximum()),
                 amounts_text(partition.getUsed()), amounts_text(partition.getOpportunistic()),
                 amounts_text(partition.getPending()),
                 first ? elapsed_text(queue.getOldestWaitSince()) : ""});
    }
  }
  return table.to_string();
}

int list_queues(const Arguments& arguments) {
  ManagerClient client(client_settings(arguments).manager);
  const Message reply = client.call([](auto request) { request.setQueues(); });
  const auto queues = reply.as<wire::Reply>().getQueues();
  arguments.json() ? print_json(queues_json(queues)) : print(queues_text(queues));
  return kExitDone;
}

const Registration kQueues({.name = "queues",
                            .summary = "List the queues, with their shares, use and demand",
                            .prints_data = true,
                            .run = list_queues});

}  // namespace
}  // namespace heddle
