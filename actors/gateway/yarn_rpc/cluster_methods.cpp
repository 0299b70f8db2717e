#include "actors/gateway/yarn_rpc/cluster_methods.h"

#include <algorithm>
#include <array>
#include <set>

#include "actors/gateway/view_queries.h"
#include "actors/net/rpc/records.h"
#include "messages/hadoop/cluster.pb.h"
#include "messages/message.h"
#include "messages/node_states.h"

namespace heddle::hadoop {
namespace {

pb::NodeState node_state(wire::NodeState state) {
  // In the order of client.capnp's states.
  constexpr std::array kStates{pb::NODE_NEW,     pb::NODE_RUNNING,        pb::NODE_UNHEALTHY,
                               pb::NODE_LOST,    pb::NODE_DECOMMISSIONED, pb::NODE_DECOMMISSIONING,
                               pb::NODE_SHUTDOWN};
  return kStates.at(static_cast<size_t>(state));
}

Message node_totals_query() {
  return Message::make<wire::Query>([](auto query) { query.setNodeTotals(); });
}

kj::Promise<std::string> count_nodes(const ClientCall& client, const Call& /*call*/) {
  return client.ask(node_totals_query()).then([](const Message& answer) {
    const auto totals = answer.as<wire::Findings>().getNodeTotals();
    const auto count = [&](wire::NodeState state) {
      return static_cast<int32_t>(count_in(totals.getByState(), state));
    };
    int64_t members = 0;
    for (const auto partition : totals.getPartitions()) members += partition.getMembers();
    pb::ClusterMetrics reply;
    pb::NodeCounts& out = *reply.mutable_nodes();
    out.set_all(static_cast<int32_t>(members));
    out.set_active(count(wire::NodeState::RUNNING));
    out.set_unhealthy(count(wire::NodeState::UNHEALTHY));
    out.set_lost(count(wire::NodeState::LOST));
    out.set_decommissioning(count(wire::NodeState::DECOMMISSIONING));
    out.set_decommissioned(count(wire::NodeState::DECOMMISSIONED));
    out.set_shut_down(count(wire::NodeState::SHUTDOWN));
    return reply.SerializeAsString();
  });
}

kj::Promise<std::string> list_nodes(const ClientCall& client, const Call& call) {
  const auto filter = call.parse<pb::NodeFilter>();
  const std::set<int> states(filter.states().begin(), filter.states().end());
  const auto is_wanted = [&](wire::NodeState state) {
    return states.empty() || states.contains(node_state(state));
  };
  return client.ask(nodes_query(is_wanted)).then([&client](const Message& answer) {
    const auto settings = client.manager.settings();
    pb::NodeReports reply;
    for (const auto node : answer.as<wire::Findings>().getNodes()) {
      to_proto(node, settings->plan().types, *reply.add_reports());
    }
    return reply.SerializeAsString();
  });
}

// By node name. As in YARN, a labelled host is listed as its port 0.
std::map<std::string, std::string> labelled_nodes(const ClientCall& client, const Message& nodes) {
  const auto settings = client.manager.settings();
  std::map<std::string, std::string> labels;
  for (const auto& [host, label] : settings->host_labels) {
    if (!label.empty()) labels[host + ":0"] = label;
  }
  for (const auto node : nodes.as<wire::Reply>().getNodes()) {
    if (!has_left(node) && node.getLabel().size() > 0) labels[node.getName()] = node.getLabel();
  }
  return labels;
}

kj::Promise<std::string> list_labels_by_node(const ClientCall& client, const Call& /*call*/) {
  return client.ask(nodes_request()).then([&client](const Message& answer) {
    pb::LabelsByNode reply;
    for (const auto& [node, label] : labelled_nodes(client, answer)) {
      pb::NodeLabels& out = *reply.add_nodes();
      to_proto(node, *out.mutable_node());
      out.add_labels(label);
    }
    return reply.SerializeAsString();
  });
}

kj::Promise<std::string> list_nodes_by_label(const ClientCall& client, const Call& call) {
  const auto filter = call.parse<pb::LabelFilter>();
  std::set<std::string> wanted(filter.labels().begin(), filter.labels().end());
  return client.ask(nodes_request()).then([&client, wanted](const Message& answer) {
    pb::NodesByLabel reply;
    std::map<std::string, pb::LabelNodes*> listed;
    for (const auto& [node, label] : labelled_nodes(client, answer)) {
      if (!wanted.empty() && !wanted.contains(label)) continue;
      pb::LabelNodes*& out = listed[label];
      if (out == nullptr) out = reply.add_labels();
      out->set_label(label);
      to_proto(node, *out->add_nodes());
    }
    return reply.SerializeAsString();
  });
}

kj::Promise<std::string> list_labels(const ClientCall& client, const Call& /*call*/) {
  return client.ask(node_totals_query()).then([&client](const Message& answer) {
    const auto settings = client.manager.settings();
    const auto& shared = settings->plan().placement.shared_labels;
    // A label needs no declaring: it exists once a node has it.
    auto exclusive = settings->declared_labels;
    for (const auto& [host, label] : settings->host_labels) exclusive.try_emplace(label, true);
    for (const auto partition : answer.as<wire::Findings>().getNodeTotals().getPartitions()) {
      exclusive.try_emplace(partition.getLabel(), true);
    }
    exclusive.erase("");
    pb::ClusterLabels reply;
    for (const auto& [label, declared_exclusive] : exclusive) {
      reply.add_names(label);
      pb::NodeLabel& out = *reply.add_labels();
      out.set_name(label);
      out.set_exclusive(declared_exclusive && std::ranges::count(shared, label) == 0);
    }
    return reply.SerializeAsString();
  });
}

kj::Promise<std::string> list_resource_types(const ClientCall& client, const Call& /*call*/) {
  pb::ResourceTypeList reply;
  to_proto(client.manager.settings()->plan().types, *reply.mutable_types());
  return reply.SerializeAsString();
}

// Hadoop's distributed shell asks first, and carries on after this error alone.
kj::Promise<std::string> refuse_profiles(const Call& /*call*/) {
  refuse("org.apache.hadoop.yarn.exceptions.YARNFeatureNotEnabledException",
         "Heddle has no resource profiles; ask for amounts");
}

}  // namespace

Methods cluster_methods(ManagerCalls& manager) {
  return {
      {"getClusterMetrics", client_method(manager, count_nodes)},
      {"getClusterNodes", client_method(manager, list_nodes)},
      {"getNodeToLabels", client_method(manager, list_labels_by_node)},
      {"getLabelsToNodes", client_method(manager, list_nodes_by_label)},
      {"getClusterNodeLabels", client_method(manager, list_labels)},
      {"getResourceTypeInfo", client_method(manager, list_resource_types)},
      {"getResourceProfiles", refuse_profiles},
      {"getResourceProfile", refuse_profiles},
  };
}

void to_proto(wire::NodeReport::Reader node, const ResourceTypes& types, pb::NodeReport& out) {
  to_proto(view(node.getName()), *out.mutable_id());
  out.set_state(node_state(node.getState()));
  out.set_http_address(node.getHttpAddress());
  out.set_rack(node.getRack());
  to_proto(node.getCapacity(), types, *out.mutable_capacity());
  to_proto(node.getGuaranteed(), types, *out.mutable_used());
  out.set_containers(
      static_cast<int32_t>(node.getGuaranteedContainers() + node.getOpportunisticContainers()));
  out.set_health_report(node.getHealthReport());
  out.set_health_reported_at(to_millis(node.getHealthReportedAt()));
  if (node.getLabel().size() > 0) out.add_labels(node.getLabel());
  pb::Utilization& use = *out.mutable_node_use();
  use.set_physical_memory_mb(static_cast<int32_t>(node.getMeasuredMemoryMb()));
  use.set_vcores(static_cast<float>(node.getMeasuredMilliVcores()) / 1000);
}

void to_proto(const ResourceTypes& types,
              google::protobuf::RepeatedPtrField<pb::ResourceType>& out) {
  for (size_t type = 0; type < types.size(); ++type) {
    pb::ResourceType& one = *out.Add();
    one.set_name(types.name(type));
    one.set_unit(types.unit(type));
    one.set_kind(0);
  }
}

}  // namespace heddle::hadoop
