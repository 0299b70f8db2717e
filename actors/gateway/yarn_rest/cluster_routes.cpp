#include "actors/gateway/reports/report_fields.h"
#include "actors/gateway/routes.h"
#include "actors/gateway/view_queries.h"
#include "actors/gateway/web_calls.h"
#include "actors/gateway/yarn_rest/cluster_info.h"
#include "actors/gateway/yarn_rest/rest_values.h"
#include "actors/net/http/json_writer.h"
#include "messages/hadoop/release.h"
#include "policies/config/site/ha_settings.h"

namespace heddle {
namespace {

WebAnswer cluster_info(WebCalls& calls, const WebRequest& /*request*/) {
  const bool elected = !manager_ids(calls.settings()->configuration->site).empty();
  return cluster_info_reply({.started_ms = static_cast<int64_t>(calls.epoch().timestamp),
                             .election = elected ? "CONNECTED" : ""});
}

// An empty one if the list has none with no label.
template <class Partitions>
auto default_partition_in(Partitions partitions) {
  for (const auto partition : partitions) {
    if (partition.getLabel().size() == 0) return partition;
  }
  return decltype(partitions[0])();
}

void write_application_counts(JsonWriter& json, wire::ClusterSummary::Reader cluster) {
  const auto held = cluster.getApplications();
  const auto dropped = cluster.getDroppedApplications();
  const auto count = [&](wire::ApplicationState state) {
    return count_in(held, state) + count_in(dropped, state);
  };
  const auto root = cluster.getRoot();
  json.integer("appsSubmitted", sum_of(held) + sum_of(dropped));
  json.integer("appsCompleted", count(wire::ApplicationState::FINISHED));
  json.integer("appsPending", root.getWaitingApplications());
  json.integer("appsRunning", root.getRunningApplications());
  json.integer("appsFailed", count(wire::ApplicationState::FAILED));
  json.integer("appsKilled", count(wire::ApplicationState::KILLED));
}

// Most of YARN's figures are of this one.
void write_default_partition(JsonWriter& json, wire::ClusterSummary::Reader cluster,
                             const ResourceTypes& types) {
  const auto root = default_partition_in(cluster.getRoot().getPartitions());
  const auto nodes = default_partition_in(cluster.getNodes().getPartitions());
  const auto pair = [&](const std::string& name, const Resources& amounts) {
    json.integer(name + "MB", amounts[kMemory]).integer(name + "VirtualCores", amounts[kVcores]);
  };
  const Resources size = dense_amounts(types, nodes.getCapacity());
  const Resources used = dense_amounts(types, root.getUsed());
  const Resources reserved = dense_amounts(types, root.getReserved());
  pair("reserved", reserved);
  pair("available", max_each(size - used - reserved, {}));
  pair("allocated", used);
  pair("pending", dense_amounts(types, root.getPending()));
  pair("total", size);
  pair("utilized", {{nodes.getMeasuredMemoryMb(), nodes.getMeasuredMilliVcores() / 1000}});
  json.integer("utilizedMBPercent",
               static_cast<int64_t>(percent_of(nodes.getMeasuredMemoryMb(), size[kMemory])));
  json.integer(
      "utilizedVirtualCoresPercent",
      static_cast<int64_t>(percent_of(nodes.getMeasuredMilliVcores(), 1000 * size[kVcores])));
  json.integer("containersAllocated", root.getContainers());
  json.integer("containersPending", root.getPendingContainers());
}

void write_node_counts(JsonWriter& json, capnp::List<int64_t>::Reader by_state) {
  using State = wire::NodeState;
  json.integer("totalNodes", sum_of(by_state) - count_in(by_state, State::NEW))
      .integer("rebootedNodes", 0);
  for (const auto& [key, state] : {std::pair{"activeNodes", State::RUNNING},
                                   {"lostNodes", State::LOST},
                                   {"unhealthyNodes", State::UNHEALTHY},
                                   {"decommissioningNodes", State::DECOMMISSIONING},
                                   {"decommissionedNodes", State::DECOMMISSIONED},
                                   {"shutdownNodes", State::SHUTDOWN}}) {
    json.integer(key, count_in(by_state, state));
  }
}

void write_all_partitions(JsonWriter& json, wire::ClusterSummary::Reader cluster,
                          const ResourceTypes& types) {
  Resources used;
  Resources reserved;
  int64_t containers = 0;
  for (const auto partition : cluster.getRoot().getPartitions()) {
    used += dense_amounts(types, partition.getUsed());
    reserved += dense_amounts(types, partition.getReserved());
    containers += partition.getContainers();
  }
  const Resources size = dense_amounts(types, cluster.getUse().getCapacity());
  write_resources(json, "totalUsedResourcesAcrossPartition", used, types);
  write_resources(json, "totalClusterResourcesAcrossPartition", size, types);
  write_resources(json, "totalReservedResourcesAcrossPartition", reserved, types);
  json.integer("totalAllocatedContainersAcrossPartition", containers);
  json.flag("crossPartitionMetricsAvailable", true);
}

WebAnswer cluster_metrics(WebCalls& calls, const WebRequest& request) {
  const auto query = Message::make<wire::Query>([](auto out) { out.setCluster(); });
  return calls.ask_views(request, query, [&calls](const Message& reply) {
    const auto cluster = reply.as<wire::Findings>().getCluster();
    const auto settings = calls.settings();
    JsonWriter json;
    json.object("clusterMetrics");
    write_application_counts(json, cluster);
    write_default_partition(json, cluster, settings->plan().types);
    write_node_counts(json, cluster.getNodes().getByState());
    write_all_partitions(json, cluster, settings->plan().types);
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
