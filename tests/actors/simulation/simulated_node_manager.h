#pragma once

#include <map>
#include <set>

#include "actors/simulation/simulated_cluster.h"
#include "messages/internal/tracker.capnp.h"
#include "policies/node/container_status.h"

namespace heddle {

// A stock NodeManager's side of the resource tracker protocol, with the habits of the real one that
// matter: it lists an end until one heartbeat is answered, and keeps it until told to forget it.
class SimulatedNodeManager {
 public:
  SimulatedNodeManager(Simulation& simulation, SimulatedCluster& cluster, std::string name);

  // False if it already has the container.
  bool start(const FullContainerId& id);
  void finish(const FullContainerId& id, int32_t exit_status);
  // Without recovery.
  void restart();
  void say_goodbye();

  bool runs(const FullContainerId& id) const;
  std::vector<FullContainerId> running() const;
  bool holds_nothing() const { return containers_.empty() && applications.empty(); }

  const std::string name;
  std::string version = "3.4.2";
  std::optional<std::vector<std::string>> labels;
  std::optional<std::string> sickness;
  bool connected = true;
  std::function<bool()> loses_answer = [] { return false; };

  std::set<ApplicationId> applications;
  std::array<int32_t, 2> container_keys{};  // The last one that it was told is first.
  std::array<int32_t, 2> node_keys{};
  NamedResources capacity{{"memory-mb", 4096}, {"vcores", 4}};
  int registrations = 0;
  std::optional<std::string> shut_down_for;

 private:
  struct Container {
    std::optional<int32_t> exit_status;
    bool end_heard = false;
  };

  void beat();
  Message registration() const;
  Message heartbeat(const std::vector<FullContainerId>& listed) const;
  void write(const FullContainerId& id, wire::StockContainer::Builder out) const;
  void call(const Message& request, std::function<void(wire::StockAnswer::Reader)> on_answer);
  void obey(wire::StockAnswer::Reader answer);

  Simulation& simulation_;
  SimulatedCluster& cluster_;
  std::map<FullContainerId, Container> containers_;
  bool registered_ = false;
  int32_t response_id_ = 0;
  uint64_t calls_ = 0;
};

}  // namespace heddle
