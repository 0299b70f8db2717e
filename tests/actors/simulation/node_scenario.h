#pragma once

#include <gmock/gmock.h>

#include "actors/manager/node/master_launches.h"
#include "actors/manager/wire_lists.h"
#include "messages/internal/yarn.capnp.h"
#include "tests/actors/simulation/simulated_node_manager.h"
#include "tests/policies/config/plan_text.h"

namespace heddle {

// The real manager with stock nodes and agents of 4 GiB. The test plays the masters, whose
// containers are all of 1 GiB.
class NodeScenario : public testing::Test {
 protected:
  void start(size_t stock_nodes, size_t agents = 0, const std::string& settings = "",
             ManagerOptions options = {}) {
    cluster.emplace(simulation,
                    ClusterSetup{.configuration = load_configuration(source_from_text(settings)),
                                 .options = options,
                                 .nodes = like_nodes(agents, {{"memory-mb", 4096}, {"vcores", 4}}),
                                 .programs = [](auto, auto) {
                                   return SimulatedProgram{std::chrono::hours(1), 0, 100, 100};
                                 }});
    while (stock.size() < stock_nodes) {
      stock.emplace_back(simulation, *cluster, "stock" + std::to_string(stock.size()) + ":8041");
    }
    keep_launcher_open();
  }

  void keep_launcher_open() {
    simulation.after(std::chrono::milliseconds(100), [this] { keep_launcher_open(); });
    if (cluster->manager_host() == nullptr) return;
    cluster->manager_host()->open_port(kMasterLauncher, [this](Address node, Message launch) {
      simulation.after(Duration::zero(), [=, this] { launch_master(node, launch); });
    });
  }

  void launch_master(const Address& address, const Message& launch) {
    const auto master = launch.as<wire::Launch>().getContainers()[0];
    const FullContainerId id{
        from_wire(master.getApplication()), master.getAttempt(), {master.getContainer()}};
    auto& node = *std::ranges::find(stock, address.name(), &SimulatedNodeManager::name);
    const bool started = !launch_refusal && node.start(id);
    launches += started ? 1 : 0;
    if (loses_launch_outcome() || cluster->manager_host() == nullptr) return;
    cluster->manager_host()->post(
        kMasterLauncher, address, Message::make<wire::LaunchOutcome>([&](auto outcome) {
          outcome.setContainer(id.container.value);
          if (!started) outcome.setFailure(launch_refusal.value_or("already running"));
        }));
  }

  template <class Body, class Fill>
  const Message& call(Fill fill, const char* user = "heddle") {
    replies.push_back(cluster->call_and_wait(user, Message::make<Body>(fill)));
    if (!replies.back()) throw std::runtime_error("no reply");
    return replies.back();
  }

  wire::Reply::Reader ask(const std::function<void(wire::Request::Builder)>& fill) {
    return call<wire::Request>(fill).as<wire::Reply>();
  }

  ApplicationId new_id() {
    return from_wire(ask([](auto out) { out.setNewApplication(); }).getApplicationId());
  }

  ApplicationId submit(const char* type = "MAPREDUCE") {
    const ApplicationId id = new_id();
    const auto& reply = call<wire::MasterSubmission>([&](wire::MasterSubmission::Builder out) {
      to_wire(id, out.getSubmit().initApplication());
      auto group = out.getSubmit().initJob().initGroups(1)[0];
      group.setCount(1);
      to_wire(size, group.initResources(size.size()));
      out.getMaster().setType(type);
      out.getMaster().setMaxAttempts(1);
      out.getMaster().initContext(0);
    });
    EXPECT_TRUE(reply.as<wire::Reply>().isDone())
        << reply.as<wire::Reply>().getRefusal().getMessage().cStr();
    return id;
  }

  ApplicationId run_tasks(uint32_t count) {
    const ApplicationId id = new_id();
    const TraceApplication job{"job", "ana", "default", {}, {{.count = count, .resources = size}}};
    cluster->call_and_wait("ana", submission_of(id, job));
    return id;
  }

  const Message& master_call(const std::function<void(wire::MasterCall::Builder)>& fill) {
    return call<wire::MasterCall>([&](wire::MasterCall::Builder out) {
      to_wire(application, out.initApplication());
      out.setAttempt(1);
      fill(out);
    });
  }

  void register_master() {
    response_id = 0;
    EXPECT_EQ(master_call([](auto out) { out.initRegister(); }).type(),
              kType<wire::MasterRegistered>);
  }

  // Its master runs on a stock node, and has registered.
  void start_application() {
    application = submit();
    EXPECT_TRUE(within(std::chrono::minutes(1), [this] { return launches == 1; }));
    register_master();
  }

  void allocate(const std::function<void(wire::Allocate::Builder)>& fill = [](auto) {}) {
    const Message& reply = master_call([&](wire::MasterCall::Builder out) {
      out.initAllocate().setResponseId(response_id);
      fill(out.getAllocate());
    });
    if (reply.type() != kType<wire::Allocation>) return register_master();
    const auto allocation = reply.as<wire::Allocation>();
    response_id = allocation.getResponseId();
    nodes_told = allocation.getNodes();
    for (const auto grant : allocation.getGranted()) {
      granted.push_back({application, 1, {grant.getId()}});
    }
    for (const auto end : allocation.getCompleted()) outcomes[{end.getId()}] = end.getExitStatus();
    for (const auto node : allocation.getNodeChanges()) states_told.push_back(node.getState());
  }

  FullContainerId acquire() {
    const size_t before = granted.size();
    allocate([this](wire::Allocate::Builder out) {
      auto row = out.initRows(1)[0];
      row.setPlace("*");
      row.setCount(1);
      to_wire(size, row.initResources(size.size()));
    });
    for (int tries = 0; granted.size() == before && tries < 60; ++tries) wait_and_allocate();
    return granted.at(before);
  }

  void release(const FullContainerId& id) {
    allocate([&](auto out) { out.setReleases({id.container.value}); });
  }

  void wait_and_allocate() {
    simulation.run_for(std::chrono::seconds(1));
    allocate();
  }

  std::optional<int32_t> outcome_of(const FullContainerId& id) {
    for (int tries = 0; !outcomes.contains(id.container) && tries < 60; ++tries)
      wait_and_allocate();
    return outcomes.contains(id.container) ? std::optional(outcomes[id.container]) : std::nullopt;
  }

  void kill(ApplicationId id) {
    ask([&](auto out) { to_wire(id, out.initKill()); });
  }

  wire::ApplicationReport::Reader status(ApplicationId id) {
    return ask([&](auto out) { to_wire(id, out.initStatus().initApplication()); }).getApplication();
  }

  wire::NodeReport::Reader report(const std::string& node = "stock0:8041") {
    for (const auto each : ask([](auto out) { out.setNodes(); }).getNodes()) {
      if (view(each.getName()) == node) return each;
    }
    return {};
  }

  bool reaches(wire::NodeState state, const std::string& node = "stock0:8041") {
    for (int tries = 0; tries < 100 && report(node).getState() != state; ++tries) {
      simulation.run_for(std::chrono::milliseconds(200));
    }
    return report(node).getState() == state;
  }

  void reload(const ConfigurationSource& source) {
    cluster->rewrite_configuration(load_configuration(source));
    EXPECT_TRUE(ask([](auto out) { out.setReload(); }).isWarnings());
  }

  void fault(ActorKind kind, wire::FaultKind what, Duration span = std::chrono::seconds(1)) {
    for (const Address& actor : cluster->manager_host()->all_of(kind)) {
      cluster->manager_host()->post(kAdmin, actor, Message::make<wire::Fault>([&](auto out) {
                                      out.setKind(what);
                                      out.setTarget(std::string(to_string(kind)));
                                      out.setDurationMicros(span.count());
                                    }));
    }
  }

  bool within(Duration limit, const std::function<bool()>& done) {
    return simulation.run_until(done, limit);
  }

  void TearDown() override { EXPECT_THAT(simulation.crashes(), testing::IsEmpty()); }

  const NamedResources size{{"memory-mb", 1024}, {"vcores", 1}};
  Simulation simulation{1};
  std::optional<SimulatedCluster> cluster;
  std::deque<SimulatedNodeManager> stock;
  std::deque<Message> replies;

  std::optional<std::string> launch_refusal;
  std::function<bool()> loses_launch_outcome = [] { return false; };
  int launches = 0;

  ApplicationId application;
  int32_t response_id = 0;
  int64_t nodes_told = 0;
  std::vector<FullContainerId> granted;
  std::map<ContainerId, int32_t> outcomes;
  std::vector<wire::NodeState> states_told;
};

}  // namespace heddle
