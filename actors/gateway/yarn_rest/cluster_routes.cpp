#include "actors/gateway/live_queues.h"
#include "actors/gateway/routes.h"
#include "actors/gateway/web_calls.h"
#include "actors/gateway/yarn_rest/cluster_info.h"
#include "actors/gateway/yarn_rest/rest_values.h"
#include "actors/net/http/json_writer.h"
#include "messages/hadoop/release.h"
#include "messages/internal/metrics.capnp.h"
#include "messages/node_states.h"
#include "policies/config/site/ha_settings.h"

namespace heddle {
namespace {

WebAnswer cluster_info(WebCalls& calls, const WebRequest& /*request*/) {
  const bool elected = !manager_ids(calls.settings()->configuration->site).empty();
  return cluster_info_reply({.started_ms = static_cast<int64_t>(calls.epoch().timestamp),
                             .election = elected ? "CONNECTED" : ""});
}

struct NodeTotals {
  NodeTotals(wire::Overview::Reader overview, const hadoop::LiveQueues& queues) {
    for (const auto node : overview.getNodes()) {
      ++by_state[node.getState()];
      if (has_left(node)) continue;
      size += queues.dense(node.getCapacity());
      if (node.getLabel().size() > 0) continue;
      unlabelled_size += queues.dense(node.getCapacity());
      measured_memory_mb += node.getMeasuredMemoryMb();
      measured_millivcores += node.getMeasuredMilliVcores();
    }
  }

  std::map<wire::NodeState, int64_t> by_state;
  Resources size;
  // Of the default partition, as most of YARN's figures are.
  Resources unlabelled_size;
  int64_t measured_memory_mb = 0;
  int64_t measured_millivcores = 0;
};

void write_application_counts(JsonWriter& json, wire::Overview::Reader overview,
                              wire::QueueReport::Reader root) {
  const auto counts = overview.getApplications();
  const auto count = [&](wire::ApplicationState state) {
    return counts[static_cast<unsigned>(state)];
  };
  int64_t submitted = 0;
  for (const int64_t each : counts) submitted += each;
  json.integer("appsSubmitted", submitted);
  json.integer("appsCompleted", count(wire::ApplicationState::FINISHED));
  json.integer("appsPending", root.getWaitingApplications());
  json.integer("appsRunning", root.getRunningApplications());
  json.integer("appsFailed", count(wire::ApplicationState::FAILED));
  json.integer("appsKilled", count(wire::ApplicationState::KILLED));
}

void write_default_partition(JsonWriter& json, const hadoop::LiveQueues& queues,
                             const NodeTotals& nodes) {
  const auto root = queues.partition(0);
  const auto pair = [&](const std::string& name, const Resources& amounts) {
    json.integer(name + "MB", amounts[kMemory]).integer(name + "VirtualCores", amounts[kVcores]);
  };
  const Resources& size = nodes.unlabelled_size;
  const Resources used = queues.dense(root.getUsed());
  const Resources reserved = queues.dense(root.getReserved());
  pair("reserved", reserved);
  pair("available", max_each(size - used - reserved, {}));
  pair("allocated", used);
  pair("pending", queues.dense(root.getPending()));
  pair("total", size);
  pair("utilized", {{nodes.measured_memory_mb, nodes.measured_millivcores / 1000}});
  json.integer("utilizedMBPercent",
               static_cast<int64_t>(percent_of(nodes.measured_memory_mb, size[kMemory])));
  json.integer("utilizedVirtualCoresPercent",
               static_cast<int64_t>(percent_of(nodes.measured_millivcores, 1000 * size[kVcores])));
  json.integer("containersAllocated", root.getContainers());
  json.integer("containersPending", root.getPendingContainers());
}

void write_node_counts(JsonWriter& json, NodeTotals& nodes, int64_t all) {
  using State = wire::NodeState;
  json.integer("totalNodes", all - nodes.by_state[State::NEW]).integer("rebootedNodes", 0);
  for (const auto& [key, state] : {std::pair{"activeNodes", State::RUNNING},
                                   {"lostNodes", State::LOST},
                                   {"unhealthyNodes", State::UNHEALTHY},
                                   {"decommissioningNodes", State::DECOMMISSIONING},
                                   {"decommissionedNodes", State::DECOMMISSIONED},
                                   {"shutdownNodes", State::SHUTDOWN}}) {
    json.integer(key, nodes.by_state[state]);
  }
}

void write_all_partitions(JsonWriter& json, const hadoop::LiveQueues& queues,
                          const NodeTotals& nodes) {
  Resources used;
  Resources reserved;
  int64_t containers = 0;
  for (const auto partition : queues.report(0).getPartitions()) {
    used += queues.dense(partition.getUsed());
    reserved += queues.dense(partition.getReserved());
    containers += partition.getContainers();
  }
  const ResourceTypes& types = queues.plan().types;
  write_resources(json, "totalUsedResourcesAcrossPartition", used, types);
  write_resources(json, "totalClusterResourcesAcrossPartition", nodes.size, types);
  write_resources(json, "totalReservedResourcesAcrossPartition", reserved, types);
  json.integer("totalAllocatedContainersAcrossPartition", containers);
  json.flag("crossPartitionMetricsAvailable", true);
}

WebAnswer cluster_metrics(WebCalls& calls, const WebRequest& request) {
  return calls.ask_overview(request, [&calls](const Message& reply) {
    const auto overview = reply.as<wire::Overview>();
    const hadoop::LiveQueues queues(calls.settings(), overview.getQueues());
    NodeTotals nodes(overview, queues);
    JsonWriter json;
    json.object("clusterMetrics");
    write_application_counts(json, overview, queues.report(0));
    write_default_partition(json, queues, nodes);
    write_node_counts(json, nodes, overview.getNodes().size());
    write_all_partitions(json, queues, nodes);
    json.integer("rmSchedulerBusyPercent", -1);  // YARN's word for "not measured".
    json.integer("schedulerEventQueueSize", calls.host().mailbox_depth(ActorKind::scheduler));
    return json.reply();
  });
}

}  // namespace

WebReply cluster_info_reply(const ClusterInfo& info) {
  const bool alone = info.election.empty();
  JsonWriter json;
  json.object("clusterInfo").integer("id", info.started_ms).integer("startedOn", info.started_ms);
  json.text("state", "STARTED").text("haState", info.standby ? "STANDBY" : "ACTIVE");
  json.text("rmStateStoreName", alone ? "heddle.sqlite" : "heddle.zookeeper");
  json.text("resourceManagerVersion", kHadoopRelease).text("hadoopVersion", kHadoopRelease);
  json.text("resourceManagerBuildVersion", "Heddle").text("hadoopBuildVersion", "Heddle");
  json.text("haZooKeeperConnectionState", alone ? "High availability is off." : info.election);
  return json.reply();
}

void add_cluster_routes(Router& router, WebCalls& calls) {
  // Load balancers in front of YARN look here for the leader.
  router.add("GET", "/isActive",
             [](const WebRequest&) { return web_reply(200, kPlainText, "active\n"); });
  router.add("GET", "/ws/v1/cluster", calls.with(cluster_info));
  router.add("GET", "/ws/v1/cluster/info", calls.with(cluster_info));
  router.add("GET", "/ws/v1/cluster/metrics", calls.with(cluster_metrics));
}

}  // namespace heddle
