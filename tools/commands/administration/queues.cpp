#include <fmt/core.h>

#include "actors/gateway/reports/report_fields.h"
#include "actors/gateway/reports/report_json.h"
#include "actors/net/http/json_writer.h"
#include "messages/message.h"
#include "tools/cli/table.h"
#include "tools/cli/terminal.h"
#include "tools/client/client_settings.h"
#include "tools/client/manager_client.h"
#include "tools/client/report_text.h"

namespace heddle {
namespace {

using QueueReports = capnp::List<wire::QueueReport>::Reader;

// The default partition's fields are the queue's own, and the others' are under "labels".
void write_queue(ReportJson& json, wire::QueueReport::Reader queue) {
  json.fields(queue);
  wire::PartitionReport::Reader unlabelled;
  for (const auto partition : queue.getPartitions()) {
    if (partition.getLabel().size() == 0) unlabelled = partition;
  }
  json.fields(unlabelled);
  json.object("labels");
  for (const auto partition : queue.getPartitions()) {
    if (partition.getLabel().size() == 0) continue;
    json.object(JsonWriter::escaped(view(partition.getLabel())));
    json.fields(partition);
    json.end();
  }
  json.end();
}

void print_queues_json(QueueReports queues) {
  ReportJson json;
  json.list("queues");
  for (const auto queue : queues) {
    json.object();
    write_queue(json, queue);
    json.end();
  }
  print_json(json);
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
  arguments.json() ? print_queues_json(queues) : print(queues_text(queues));
  return kExitDone;
}

const Registration kQueues({.name = "queues",
                            .summary = "List the queues, with their shares, use and demand",
                            .prints_data = true,
                            .run = list_queues});

}  // namespace
}  // namespace heddle
