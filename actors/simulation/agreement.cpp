#include "actors/simulation/agreement.h"

#include <absl/strings/strip.h>
#include <fmt/core.h>

#include <set>

#include "actors/runtime/wire_values.h"
#include "messages/application_states.h"

namespace heddle {
namespace {

struct Holdings {
  Resources guaranteed;
  Resources opportunistic;

  void add(const Container& container) {
    (container.execution == ExecutionType::guaranteed ? guaranteed : opportunistic) +=
        container.size();
  }
  bool operator==(const Holdings&) const = default;
};

class AgreementCheck {
 public:
  AgreementCheck(SimulatedCluster& cluster, const ResourceTypes& types)
      : cluster_(cluster), types_(types) {}

  std::vector<std::string> run(std::span<const ApplicationId> applications) {
    if (cluster_.scheduler() == nullptr) return {"the manager is down"};
    found_ = cluster_.scheduler()->audit();
    for (const ApplicationId id : applications) {
      for (const Container& held : cluster_.scheduler()->containers_of(id)) ledger_[held.id] = held;
    }
    check_machines();
    check_applications();
    check_nodes();
    check_queues();
    return found_;
  }

 private:
  template <class Fill>
  Message ask(Fill fill) {
    Message reply = cluster_.call_and_wait("auditor", Message::make<wire::Request>(fill));
    if (!reply) found_.emplace_back("the manager left a request unanswered");
    return reply;
  }

  Resources dense(capnp::List<wire::Amount>::Reader amounts) const {
    return types_.dense_of_declared(from_wire(amounts));
  }

  // A node rightly keeps an exit status until a master has it, and the next attempt's master may
  // still be waiting for room.
  bool awaits_a_master(const ContainerRecord& record) const {
    const auto assignment = record.assignment.as<wire::Assignment>();
    return record.finished() && assignment.getAttempt() != 0 && !assignment.getMaster() &&
           cluster_.checker().is_live(record.application);
  }

  void check_machines() {
    std::set<ContainerId> running;
    for (size_t node = 0; node < cluster_.nodes().size(); ++node) {
      const std::string& name = cluster_.nodes()[node].name;
      for (const auto& [id, record] : cluster_.machine(node).records().containers) {
        const auto held = ledger_.find(id);
        if (held == ledger_.end() && awaits_a_master(record)) continue;
        if (held == ledger_.end() || !record.running()) {
          found_.push_back(fmt::format("{} keeps {}, which is {}", name, record.name(),
                                       record.running() ? "not in the ledger" : "not running"));
          continue;
        }
        if (record.opportunistic() != (held->second.execution == ExecutionType::opportunistic)) {
          found_.push_back(
              fmt::format("{} has the wrong execution type for {}", name, record.name()));
        }
        if (!cluster_.checker().is_live(record.application)) {
          found_.push_back(fmt::format("{} runs on {} with no owner", record.name(), name));
        }
        running.insert(id);
        by_node_[name].add(held->second);
      }
    }
    for (const auto& [id, container] : ledger_) {
      if (running.contains(id)) continue;
      found_.push_back(fmt::format("{} is in the ledger, and runs nowhere",
                                   container_name(container.application, id)));
    }
  }

  void check_applications() {
    const Message list = ask([](auto request) { request.setApplications(); });
    if (!list) return;
    size_t accounted = 0;
    const std::vector<ApplicationId> promised = cluster_.checker().unsettled();
    std::set<ApplicationId> missing(promised.begin(), promised.end());
    for (const auto summary : list.as<wire::Reply>().getApplications()) {
      if (has_ended(summary)) continue;
      missing.erase(from_wire(summary.getId()));
      const Message status =
          ask([&](auto request) { request.initStatus().setApplication(summary.getId()); });
      if (status) accounted += check_application(summary, status.as<wire::Reply>());
    }
    for (const ApplicationId id : missing) {
      found_.push_back(
          fmt::format("{} was acknowledged, and is neither live nor settled", to_string(id)));
    }
    if (accounted != ledger_.size()) {
      found_.push_back(fmt::format("live applications have {} containers, and the ledger {}",
                                   accounted, ledger_.size()));
    }
  }

  size_t check_application(wire::ApplicationSummary::Reader listed, wire::Reply::Reader reply) {
    const ApplicationId id = from_wire(listed.getId());
    if (!reply.isApplication() ||
        reply.getApplication().getSummary().getState() != listed.getState()) {
      found_.push_back(fmt::format("the list of applications is wrong about {}", to_string(id)));
      return 0;
    }
    size_t live = 0;
    for (const auto container : reply.getApplication().getContainers()) {
      if (container.getState() == wire::ContainerState::COMPLETE) continue;
      const auto held = ledger_.find({container.getId()});
      if (held == ledger_.end() || container.getState() != wire::ContainerState::RUNNING) {
        found_.push_back(fmt::format("its application is wrong about {}",
                                     container_name(id, {container.getId()})));
        continue;
      }
      ++live;
      by_queue_[listed.getQueue()].add(held->second);
    }
    return live;
  }

  void check_nodes() {
    const Message list = ask([](auto request) { request.setNodes(); });
    if (!list) return;
    size_t running = 0;
    for (const auto node : list.as<wire::Reply>().getNodes()) {
      running += node.getState() == wire::NodeState::RUNNING ? 1 : 0;
      if (Holdings{dense(node.getGuaranteed()), dense(node.getOpportunistic())} !=
          by_node_[node.getName()]) {
        found_.push_back(
            fmt::format("{} reports other use than the ledger's", view(node.getName())));
      }
    }
    size_t alive = 0;
    for (size_t node = 0; node < cluster_.nodes().size(); ++node) {
      alive += cluster_.agent_host(node) != nullptr ? 1 : 0;
    }
    if (running != alive) {
      found_.push_back(fmt::format("{} nodes are running, and {} agents", running, alive));
    }
  }

  void check_queues() {
    const Message list = ask([](auto request) { request.setQueues(); });
    if (!list) return;
    for (const auto queue : list.as<wire::Reply>().getQueues()) {
      if (!queue.getLeaf()) continue;
      Holdings reported;
      for (const auto partition : queue.getPartitions()) {
        reported.guaranteed += dense(partition.getUsed());
        reported.opportunistic += dense(partition.getOpportunistic());
      }
      // When a leaf becomes a parent, its applications still report its old path, without the
      // suffix.
      const std::string path(absl::StripSuffix(queue.getPath().cStr(), ".[draining]"));
      if (reported == by_queue_[path]) continue;
      found_.push_back(
          fmt::format("{} reports other use than the ledger's", view(queue.getPath())));
    }
  }

  SimulatedCluster& cluster_;
  const ResourceTypes& types_;
  std::map<ContainerId, Container> ledger_;
  std::map<std::string, Holdings> by_node_;
  std::map<std::string, Holdings> by_queue_;
  std::vector<std::string> found_;
};

}  // namespace

std::vector<std::string> find_disagreements(SimulatedCluster& cluster, const ResourceTypes& types,
                                            std::span<const ApplicationId> applications) {
  return AgreementCheck(cluster, types).run(applications);
}

}  // namespace heddle
