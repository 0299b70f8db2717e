#include "tests/actors/simulation/simulated_node_manager.h"

#include "actors/manager/addresses.h"
#include "actors/manager/container_orders.h"
#include "actors/manager/wire_lists.h"
#include "policies/model/exit_status.h"

namespace heddle {

SimulatedNodeManager::SimulatedNodeManager(Simulation& simulation, SimulatedCluster& cluster,
                                           std::string name)
    : name(std::move(name)), simulation_(simulation), cluster_(cluster) {
  simulation_.after(Duration::zero(), [this] { beat(); });
}

bool SimulatedNodeManager::start(const FullContainerId& id) {
  applications.insert(id.application);
  return containers_.try_emplace(id).second;
}

void SimulatedNodeManager::finish(const FullContainerId& id, int32_t exit_status) {
  if (runs(id)) containers_.at(id).exit_status = exit_status;
}

void SimulatedNodeManager::restart() {
  containers_.clear();
  applications.clear();
  registered_ = false;
  ++calls_;
}

void SimulatedNodeManager::say_goodbye() {
  connected = false;
  call(Message::make<wire::StockFarewell>(), [](auto) {});
}

bool SimulatedNodeManager::runs(const FullContainerId& id) const {
  return containers_.contains(id) && !containers_.at(id).exit_status;
}

std::vector<FullContainerId> SimulatedNodeManager::running() const {
  std::vector<FullContainerId> ids;
  for (const auto& [id, container] : containers_) {
    if (!container.exit_status) ids.push_back(id);
  }
  return ids;
}

void SimulatedNodeManager::beat() {
  simulation_.after(std::chrono::seconds(1), [this] { beat(); });
  if (!connected || shut_down_for) return;
  std::vector<FullContainerId> listed;
  std::vector<FullContainerId> ends;
  for (const auto& [id, container] : containers_) {
    if (container.end_heard) continue;
    listed.push_back(id);
    if (container.exit_status) ends.push_back(id);
  }
  if (!registered_) {
    return call(registration(), [this, ends](auto) {
      registered_ = true;
      ++registrations;
      response_id_ = 0;
      for (const FullContainerId& id : ends) containers_.at(id).end_heard = true;
    });
  }
  call(heartbeat(listed), [this, ends](wire::StockAnswer::Reader answer) {
    for (const FullContainerId& id : ends) containers_.at(id).end_heard = true;
    response_id_ = answer.getResponseId();
    obey(answer);
  });
}

void SimulatedNodeManager::write(const FullContainerId& id,
                                 wire::StockContainer::Builder out) const {
  write_stock_id(id, out.getId());
  out.setSize({1024, 1});
  const auto exit_status = containers_.at(id).exit_status;
  out.setFinished(exit_status.has_value());
  out.setExitStatus(exit_status.value_or(0));
}

Message SimulatedNodeManager::registration() const {
  return Message::make<wire::StockRegistration>([this](wire::StockRegistration::Builder out) {
    out.setVersion(version);
    out.setHttpAddress(std::string(host_of(name)) + ":8042");
    to_wire(capacity, out.initCapacity(capacity.size()));
    if (labels) to_wire(*labels, out.initLabels(labels->size()));
    fill_list(out.initContainers(containers_.size()), containers_,
              [this](const auto& container, auto entry) { write(container.first, entry); });
    fill_list(out.initApplications(applications.size()), applications,
              [](ApplicationId id, auto entry) { to_wire(id, entry); });
  });
}

Message SimulatedNodeManager::heartbeat(const std::vector<FullContainerId>& listed) const {
  return Message::make<wire::StockHeartbeat>([&](wire::StockHeartbeat::Builder out) {
    out.setResponseId(response_id_);
    out.setContainerKeyId(container_keys[0]);
    out.setNodeKeyId(node_keys[0]);
    out.getHealth().setHealthy(!sickness);
    out.getHealth().setReport(sickness.value_or(""));
    if (labels) to_wire(*labels, out.initLabels(labels->size()));
    fill_list(out.initContainers(listed.size()), listed,
              [this](const FullContainerId& id, auto entry) { write(id, entry); });
  });
}

void SimulatedNodeManager::call(const Message& request,
                                std::function<void(wire::StockAnswer::Reader)> on_answer) {
  Host* const host = cluster_.manager_host();
  if (host == nullptr) return;
  const auto take = [this, on_answer = std::move(on_answer),
                     call = ++calls_](const Message& reply) {
    if (call != calls_ || loses_answer()) return;
    const auto answer = reply.as<wire::StockAnswer>();
    const auto learn = [](std::array<int32_t, 2>& held, int32_t id) {
      if (id != 0 && id != held[0]) held = {id, held[0]};
    };
    learn(container_keys, answer.getContainerKey().getId());
    learn(node_keys, answer.getNodeKey().getId());
    if (answer.hasCapacity()) capacity = from_wire(answer.getCapacity());
    if (answer.getAction() == wire::StockAnswer::Action::NORMAL) return on_answer(answer);
    registered_ = false;
    if (answer.getAction() == wire::StockAnswer::Action::SHUT_DOWN) {
      shut_down_for = answer.getDiagnostics();
    }
  };
  const Address port(ActorKind::client, name);
  host->open_port(port, [this, take](const Address&, const Message& reply) {
    simulation_.after(Duration::zero(), [take, reply] { take(reply); });
  });
  const Address node = cluster_.manager()->node(name);
  if (const Message answer = cluster_.manager()->answer_from_session(node, request)) {
    host->post(node, port, answer);
  } else {
    host->post(port, node, request);
  }
}

void SimulatedNodeManager::obey(wire::StockAnswer::Reader answer) {
  const auto read = read_stock_id<wire::StockContainerId::Reader>;
  for (const auto id : answer.getForget()) {
    if (!runs(read(id))) containers_.erase(read(id));
  }
  for (const auto id : answer.getStop()) finish(read(id), exit_status::kKilledByManager);
  for (const auto id : answer.getEndedApplications()) {
    applications.erase(from_wire(id));
    for (const FullContainerId& container : running()) {
      if (container.application == from_wire(id)) finish(container, exit_status::kKilledByManager);
    }
  }
  std::erase_if(containers_, [this](const auto& entry) {
    return entry.second.end_heard && !applications.contains(entry.first.application);
  });
}

}  // namespace heddle
