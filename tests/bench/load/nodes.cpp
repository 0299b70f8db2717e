#include "tests/bench/load/nodes.h"

#include <fmt/core.h>

#include "actors/net/rpc/records.h"
#include "messages/hadoop/release.h"
#include "messages/hadoop/tokens.h"

namespace heddle::load {
namespace {

constexpr size_t kNodesPerConnection = 25;
constexpr int kNodePort = 8041;
constexpr int kNodeHttpPort = 8042;
constexpr int64_t kContainersPerCheckedToken = 16;
constexpr int32_t kKilledByManager = -106;
constexpr kj::Duration kHeartbeat = 1 * kj::SECONDS;

void name_node(const NodeTerms& terms, pb::NodeId& id) {
  id.set_host(terms.host);
  id.set_port(kNodePort);
}

}  // namespace

Nodes::Nodes(Loop& loop, const Workload& workload, Tally& tally)
    : loop_(loop), workload_(workload), tally_(tally) {
  while (channels_.size() * kNodesPerConnection < workload.nodes.size()) {
    channels_.emplace_back(loop, workload.tracker_address,
                           "org.apache.hadoop.yarn.server.api.ResourceTrackerPB", "yarn");
  }
  nodes_.reserve(workload.nodes.size());
  for (const NodeTerms& terms : workload.nodes) {
    by_host_[terms.host] =
        &nodes_.emplace_back(Node{&terms, &channels_[nodes_.size() / kNodesPerConnection]});
  }
}

kj::Promise<void> Nodes::register_all() {
  auto connections = kj::heapArrayBuilder<kj::Promise<void>>(channels_.size());
  for (size_t first = 0; first < nodes_.size(); first += kNodesPerConnection) {
    connections.add(register_from(first));
  }
  return kj::joinPromises(connections.finish());
}

kj::Promise<void> Nodes::register_from(size_t index) {
  const NodeTerms& terms = *nodes_[index].terms;
  pb::NodeRegistration request;
  name_node(terms, *request.mutable_node());
  request.set_http_port(kNodeHttpPort);
  *request.mutable_capacity() = terms.capacity.resource();
  request.set_version(std::string(kHadoopRelease));
  if (!terms.label.empty()) request.mutable_labels()->add_labels()->set_name(terms.label);
  return nodes_[index]
      .channel->ask<pb::NodeRegistered>("registerNodeManager", request)
      .then([this, next = index + 1](const pb::NodeRegistered& reply) -> kj::Promise<void> {
        if (reply.action() != pb::ACTION_NORMAL) fail("a node is refused: " + reply.diagnostics());
        heartbeat_.mutable_container_key()->CopyFrom(reply.container_key());
        heartbeat_.mutable_node_key()->CopyFrom(reply.node_key());
        nodes_[next - 1].container_key =
            Message::make<wire::MasterKey>([&](wire::MasterKey::Builder key) {
              key.setSecret(hadoop::as_data(reply.container_key().secret()));
            });
        if (next % kNodesPerConnection == 0 || next == nodes_.size()) return kj::READY_NOW;
        return register_from(next);
      });
}

void Nodes::start_beating() {
  for (size_t index = 0; index < nodes_.size(); ++index) {
    loop_.after(kHeartbeat * static_cast<int64_t>(index) / static_cast<int64_t>(nodes_.size()),
                [this, index] { beat(nodes_[index]); });
  }
}

void Nodes::start(const pb::Container& container, const ApplicationTerms& application) {
  const auto found = by_host_.find(container.node().host());
  if (found == by_host_.end()) fail("a grant is on an unknown node");
  Node& node = *found->second;
  if (node.terms->label != application.label) fail("a grant is on a node of another label");
  if (container.token().password().empty() ||
      (++started_ % kContainersPerCheckedToken == 0 &&
       !hadoop::is_signed_with(container.token(), node.container_key.as<wire::MasterKey>()))) {
    fail("a container's token is not signed with its node's key");
  }
  node.used.add(application.container, 1);
  tally_.memory_held_mb += application.container.memory_mb;
  const Size& most = node.terms->capacity;
  if (!workload_.victims_overlap &&
      (node.used.memory_mb > most.memory_mb || node.used.vcores > most.vcores ||
       node.used.gpus > most.gpus)) {
    fail(fmt::format("{} is granted more than it has", node.terms->host));
  }
  node.containers.push_back({container.id(), &application.container});
}

void Nodes::release(Node& node, const Held& held) {
  node.used.add(*held.size, -1);
  tally_.memory_held_mb -= held.size->memory_mb;
}

void Nodes::beat(Node& node) {
  pb::NodeStatus& status = *heartbeat_.mutable_status();
  name_node(*node.terms, *status.mutable_node());
  status.set_response_id(node.response_id);
  status.mutable_health()->set_healthy(true);
  status.mutable_health()->set_report("");
  status.mutable_health()->set_reported_at(0);
  status.clear_containers();
  const auto ends = [this](const Held& held) {
    return held.stopped || (held.running && !containers_last_);
  };
  for (const Held& held : node.containers) {
    pb::ContainerStatus& one = *status.add_containers();
    *one.mutable_id() = held.id;
    one.mutable_resource()->MergeFrom(held.size->resource());
    one.set_execution(pb::GUARANTEED);
    one.set_diagnostics("");
    one.set_state(ends(held) ? pb::CONTAINER_COMPLETE : pb::CONTAINER_RUNNING);
    one.set_phase(ends(held) ? pb::ContainerStatus::DONE : pb::ContainerStatus::RUNNING);
    if (!ends(held)) continue;
    one.set_exit_status(held.stopped ? kKilledByManager : 0);
    release(node, held);
    if (const auto live = tally_.live.find(key_of(held.id)); live != tally_.live.end()) {
      live->second = true;
    }
  }
  std::erase_if(node.containers, ends);
  for (Held& held : node.containers) held.running = true;
  node.channel->call("nodeHeartbeat", heartbeat_,
                     [this, &node](std::string_view reply) { obey(node, reply); });
}

void Nodes::obey(Node& node, std::string_view reply) {
  if (!hadoop::parse_into(orders_, reply) || orders_.action() != pb::ACTION_NORMAL) {
    fail(fmt::format("{} is sent away: {}", node.terms->host, orders_.diagnostics()));
  }
  ++tally_.wave.heartbeats;
  node.response_id = orders_.response_id();
  for (const pb::ContainerId& id : orders_.stop()) {
    for (Held& held : node.containers) held.stopped |= key_of(held.id) == key_of(id);
  }
  loop_.after(kHeartbeat, [this, &node] { beat(node); });
}

}  // namespace heddle::load
