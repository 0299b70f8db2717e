#pragma once

#include <gmock/gmock.h>

#include "actors/runtime/wire_values.h"
#include "actors/simulation/agreement.h"
#include "actors/simulation/simulated_cluster.h"
#include "policies/model/exit_status.h"
#include "tests/policies/config/plan_text.h"

namespace heddle {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline constexpr const char* kHalves =
    "root.queues=a,b; root.a.capacity=50; root.b.capacity=50; root.a.user-limit-factor=2;";
inline constexpr const char* kPromptPreemption =
    "yarn.resourcemanager.scheduler.monitor.enable=true;"
    "yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round=1;"
    "yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor=1;";

inline ManagerOptions options_of(const std::string& settings) {
  return ManagerOptions::from(load_site(source_from_text(settings)).site);
}

// Two nodes of 4 GiB, and tasks of 1 GiB that run for an hour.
class ManagerScenario : public testing::Test {
 protected:
  void start(const std::string& settings, ManagerOptions options = {}) {
    cluster.emplace(simulation,
                    ClusterSetup{.configuration = load_configuration(source_from_text(settings)),
                                 .options = options,
                                 .nodes = like_nodes(2, {{"memory-mb", 4096}, {"vcores", 4}}),
                                 .programs = [this](auto, auto) { return program; },
                                 .on_program =
                                     [this](size_t, const ContainerRecord& record) {
                                       starts += record.running() ? 1 : 0;
                                     }});
    simulation.run_for(1s);
  }

  template <class Fill>
  wire::Reply::Reader ask(Fill fill, const char* user = "ana") {
    replies.push_back(cluster->call_and_wait(user, Message::make<wire::Request>(fill)));
    if (!replies.back()) throw std::runtime_error("no reply");
    return replies.back().as<wire::Reply>();
  }

  // `refusal` has the reason, if there was one.
  ApplicationId submit(const char* queue, uint32_t count, int64_t memory_mb = 1024) {
    jobs.push_back({"job",
                    "ana",
                    queue,
                    {},
                    {{.count = count, .resources = {{"memory-mb", memory_mb}, {"vcores", 1}}}}});
    const auto id = from_wire(ask([](auto out) { out.setNewApplication(); }).getApplicationId());
    const Message reply = cluster->call_and_wait("ana", submission_of(id, jobs.back()));
    const auto answer = reply.as<wire::Reply>();
    refusal = answer.isRefusal() ? answer.getRefusal().getMessage().cStr() : "";
    simulation.run_for(100ms);
    return id;
  }

  wire::Reply::Reader status_reply(ApplicationId id) {
    return ask([&](auto out) { to_wire(id, out.initStatus().initApplication()); });
  }
  wire::ApplicationReport::Reader status(ApplicationId id) {
    return status_reply(id).getApplication();
  }
  wire::Reply::Reader kill(ApplicationId id, const char* user = "ana") {
    return ask([&](auto out) { to_wire(id, out.initKill()); }, user);
  }

  wire::Reply::Reader reload(const std::string& settings) {
    cluster->rewrite_configuration(load_configuration(source_from_text(settings)));
    return ask([](auto out) { out.setReload(); });
  }

  std::vector<std::string> queues() {
    std::vector<std::string> paths;
    for (const auto queue : ask([](auto out) { out.setQueues(); }).getQueues()) {
      paths.emplace_back(view(queue.getPath()));
    }
    return paths;
  }

  static Message fault_message(ActorKind kind, wire::FaultKind what, Duration span,
                               const char* sender = "") {
    return Message::make<wire::Fault>([&](auto out) {
      out.setKind(what);
      out.setTarget(std::string(to_string(kind)));
      out.setSender(sender);
      out.setDurationMicros(span.count());
    });
  }

  void fault(ActorKind kind, wire::FaultKind what, Duration span) {
    for (const Address& actor : cluster->manager_host()->all_of(kind)) {
      cluster->manager_host()->post(kAdmin, actor, fault_message(kind, what, span));
    }
  }

  size_t running() {
    return cluster->machine(0).running_programs() + cluster->machine(1).running_programs();
  }

  void TearDown() override { EXPECT_THAT(simulation.crashes(), IsEmpty()); }

  Simulation simulation{1};
  SimulatedProgram program{1h, 0, 100, 100};
  int starts = 0;
  std::deque<TraceApplication> jobs;
  std::optional<SimulatedCluster> cluster;
  std::deque<Message> replies;
  std::string refusal;
};

}  // namespace heddle
