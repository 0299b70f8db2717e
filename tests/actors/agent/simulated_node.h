#pragma once

#include <map>

#include "actors/agent/agent.h"
#include "actors/agent/simulated_machine.h"
#include "actors/runtime/wire_values.h"
#include "messages/internal/runtime.capnp.h"
#include "tests/actors/agent/orders.h"

namespace heddle {

// An agent on a simulated machine, with the test standing in for its node actor.
class SimulatedNode {
 public:
  explicit SimulatedNode(uint64_t seed = 1) : simulation(seed) {}

  void start_process() {
    host = simulation.start_process("agent", [this] { host.reset(); });
    host->open_port(link_, [this](const Address&, const Message& message) { heard.take(message); });
    start_agent(*host, machine, settings);
  }

  void boot() {
    start_process();
    welcome();
  }

  void welcome(uint64_t epoch = 1, uint64_t cluster = 7) {
    tell(welcome_order(cluster, epoch, ++nonce_, heartbeat));
  }

  // Sends it, and lets a tenth of a second pass.
  void tell(Message message) {
    host->post(link_, Address(ActorKind::agent, settings.name), std::move(message));
    simulation.run_for(std::chrono::milliseconds(100));
  }

  void launch(const Task& task, SimulatedProgram program = {std::chrono::hours(1)}) {
    programs[task.id] = program;
    tell(launch_order(task));
  }

  Simulation simulation;
  AgentSettings settings{"a:1", {{"memory-mb", 4096}, {"vcores", 4}, {"yarn.io/gpu", 2}}};
  Duration heartbeat{};
  std::map<uint64_t, SimulatedProgram> programs;  // By task index, which is the container's id.
  std::map<uint64_t, int> starts;
  std::map<uint64_t, std::vector<uint32_t>> gpus;
  Heard heard;
  SimulatedMachine machine{simulation,
                           [this](ApplicationId, uint32_t task) { return programs.at(task); },
                           [this](const ContainerRecord& record) {
                             if (record.running()) ++starts[record.id.value];
                             gpus[record.id.value] = record.gpus;
                           }};
  std::unique_ptr<Host> host;

 private:
  const Address link_{ActorKind::link, "a:1"};
  uint64_t nonce_ = 0;
};

}  // namespace heddle
