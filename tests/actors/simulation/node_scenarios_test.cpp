#include "messages/hadoop/tokens.h"
#include "messages/internal/admin.capnp.h"
#include "messages/internal/manager.capnp.h"
#include "policies/model/exit_status.h"
#include "tests/actors/simulation/node_scenario.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using NodeState = wire::NodeState;

using StockNode = NodeScenario;

TEST_F(NodeScenario, AMasterIsToldHowManyNodesOfItsKindThereAre) {
  start(2, 1);
  start_application();
  simulation.run_for(std::chrono::seconds(5));
  allocate();
  EXPECT_EQ(nodes_told, 2);
}

TEST_F(StockNode, RunsAnApplicationAndIsLeftWithNothing) {
  start(1);
  start_application();
  const FullContainerId task = acquire();
  stock[0].start(task);
  simulation.run_for(2s);
  EXPECT_EQ(report().getGuaranteedContainers(), 2);
  stock[0].finish(task, 7);
  EXPECT_EQ(outcome_of(task), 7);
  kill(application);
  EXPECT_TRUE(within(10s, [&] { return stock[0].holds_nothing(); }));
  EXPECT_EQ(report().getGuaranteedContainers(), 0);
  EXPECT_EQ(stock[0].registrations, 1);
}

TEST_F(StockNode, SteadyHeartbeatsReachNoOtherActor) {
  start(1);
  stock[0].labels.emplace();
  simulation.run_for(10s);
  int messages = 0;
  simulation.observe([&](const Address& from, const Address& to, const Message&) {
    messages += from.kind() == ActorKind::node && to != from && to.kind() < ActorKind::link ? 1 : 0;
  });
  simulation.run_for(1min);
  simulation.observe({});
  EXPECT_EQ(messages, 0);
}

TEST_F(StockNode, StopsAContainerAtTheNextHeartbeatForTheReasonGiven) {
  start(1);
  start_application();
  const FullContainerId task = acquire();
  stock[0].start(task);
  simulation.run_for(2s);
  release(task);
  EXPECT_TRUE(within(1100ms, [&] { return !stock[0].runs(task); }));
  EXPECT_EQ(outcome_of(task), exit_status::kAborted);
}

TEST_F(StockNode, GetsALostAnswerAgainWithoutRegistering) {
  start(1);
  start_application();
  simulation.run_for(2s);
  // Every answer is lost once, and the end of an application is in one answer only.
  stock[0].loses_answer = [lost = false]() mutable { return lost = !lost; };
  kill(application);
  EXPECT_TRUE(within(15s, [&] { return stock[0].holds_nothing(); }));
  EXPECT_EQ(stock[0].registrations, 1);
}

TEST_F(StockNode, KeepsItsContainersWhenItsActorOrTheManagerRestarts) {
  start(1);
  start_application();
  const FullContainerId task = acquire();
  const FullContainerId brief = acquire();
  stock[0].start(task);
  stock[0].start(brief);
  fault(ActorKind::node, wire::FaultKind::CRASH);
  EXPECT_TRUE(within(10s, [&] { return stock[0].registrations == 2; }));
  cluster->kill_manager(5s);
  stock[0].finish(brief, 3);
  EXPECT_TRUE(within(20s, [&] { return stock[0].registrations == 3; }));
  EXPECT_EQ(outcome_of(brief), 3);
  simulation.run_for(2min);
  EXPECT_THAT(stock[0].running(), SizeIs(2));
  EXPECT_EQ(report().getGuaranteedContainers(), 2);
  EXPECT_EQ(launches, 1);
  acquire();
  acquire();
  const ApplicationId next = submit();
  simulation.run_for(10s);
  EXPECT_EQ(status(next).getSummary().getAttempt().getMasterContainer(), 0U) << "it is full";
}

TEST_F(StockNode, LosesItsContainersWhenItRestartsUnseen) {
  start(1);
  start_application();
  simulation.run_for(2s);
  fault(ActorKind::node, wire::FaultKind::CRASH);
  stock[0].restart();
  // The loss of a node uses up no attempt.
  EXPECT_TRUE(within(20s, [&] { return launches == 2; }));
  simulation.run_for(2s);
  EXPECT_EQ(report().getGuaranteedContainers(), 1);
}

TEST_F(StockNode, ReleasesAnUnlaunchedGrantAndStopsItIfItStartsAfterAll) {
  start(1, 0, "", {.launch_expiry = 30s});
  start_application();
  const FullContainerId released = acquire();
  const FullContainerId expired = acquire();
  const FullContainerId launched = acquire();
  stock[0].start(launched);
  release(released);
  EXPECT_EQ(outcome_of(released), exit_status::kAborted);
  EXPECT_EQ(outcome_of(expired), exit_status::kAborted);
  stock[0].start(released);
  EXPECT_TRUE(within(1100ms, [&] { return !stock[0].runs(released); }));
  simulation.run_for(1min);
  EXPECT_TRUE(stock[0].runs(launched));
  EXPECT_EQ(report().getGuaranteedContainers(), 2);
}

TEST_F(StockNode, FindsOutThatAnApplicationHasEndedIfItIsNeverTold) {
  start(1);
  stock[0].applications = {{cluster->manager()->epoch().timestamp, 99}};
  EXPECT_TRUE(within(3s, [&] { return stock[0].holds_nothing(); }));
  start_application();
  const FullContainerId late = acquire();
  kill(application);
  simulation.run_for(10s);
  stock[0].start(late);
  EXPECT_TRUE(within(70s, [&] { return stock[0].holds_nothing(); }));
}

TEST_F(StockNode, EndsAMasterThatItRefusesWithTheReason) {
  start(1);
  launch_refusal = "The auxService:spark_shuffle does not exist";
  const ApplicationId id = submit();
  simulation.run_for(10s);
  EXPECT_EQ(status(id).getSummary().getState(), wire::ApplicationState::FAILED);
  EXPECT_THAT(status(id).getDiagnostics().cStr(), HasSubstr(*launch_refusal));
  EXPECT_EQ(report().getGuaranteedContainers(), 0);
}

TEST_F(StockNode, KeepsAMasterWhoseLaunchIsNeverAnswered) {
  start(1);
  loses_launch_outcome = [] { return true; };
  start_application();
  simulation.run_for(5min);
  EXPECT_THAT(stock[0].running(), SizeIs(1));
  EXPECT_EQ(launches, 1);
}

TEST_F(StockNode, HoldsEachKeyBeforeItSigns) {
  start(1, 0, "", {.container_key_life = 20s, .node_key_life = 30s});
  simulation.run_for(3s);
  std::set<int32_t> signers;
  for (int step = 0; step < 1000; ++step) {
    const auto published = cluster->manager()->keys().get();
    const auto keys = published->as<wire::TokenKeys>();
    ASSERT_THAT(stock[0].container_keys,
                Contains(hadoop::KeyOfNode::id_for(keys.getContainer().getCurrent())));
    ASSERT_THAT(stock[0].node_keys,
                Contains(hadoop::KeyOfNode::id_for(keys.getNode().getCurrent())));
    signers.insert(hadoop::KeyOfNode::id_for(keys.getContainer().getCurrent()));
    if (step % 170 == 0) fault(ActorKind::node, wire::FaultKind::CRASH);
    simulation.run_for(100ms);
  }
  EXPECT_GE(signers.size(), 5U);
}

TEST_F(StockNode, TakesNoWorkWhileSickOrSilentAndOnlySicknessAlarmsMasters) {
  start(1);
  start_application();
  stock[0].connected = false;
  EXPECT_TRUE(reaches(NodeState::UNHEALTHY));
  wait_and_allocate();
  wait_and_allocate();
  EXPECT_THAT(states_told, Not(Contains(NodeState::UNHEALTHY)));
  stock[0].connected = true;
  stock[0].sickness = "1/1 local-dirs are bad";
  simulation.run_for(2s);
  EXPECT_EQ(view(report().getHealthReport()), *stock[0].sickness);
  submit();
  for (int i = 0; i < 5; ++i) wait_and_allocate();
  EXPECT_THAT(states_told, Contains(NodeState::UNHEALTHY));
  EXPECT_EQ(report().getGuaranteedContainers(), 1);
  stock[0].sickness.reset();
  EXPECT_TRUE(reaches(NodeState::RUNNING));
  EXPECT_EQ(stock[0].registrations, 1);
}

TEST_F(StockNode, HasItsOldContainersStoppedWhenItReturnsFromBeingLost) {
  start(1, 0, "", {.node_expiry = 10s});
  start_application();
  simulation.run_for(2s);
  const FullContainerId master = stock[0].running().at(0);
  stock[0].connected = false;
  EXPECT_TRUE(reaches(NodeState::LOST));
  stock[0].connected = true;
  EXPECT_TRUE(within(10s, [&] { return !stock[0].runs(master) && launches == 2; }));
}

TEST_F(StockNode, IsShutDownByItsFarewell) {
  start(1);
  EXPECT_TRUE(reaches(NodeState::RUNNING));
  stock[0].say_goodbye();
  EXPECT_TRUE(reaches(NodeState::SHUTDOWN));
  stock[0].restart();
  stock[0].connected = true;
  EXPECT_TRUE(reaches(NodeState::RUNNING));
}

TEST_F(StockNode, IsTurnedAwayBelowTheMinimumVersion) {
  const std::vector<std::pair<std::string, bool>> versions{
      {"3.3.10", true}, {"3.3.9", false},           {"3.4", true},
      {"", false},      {"3.3.10-SNAPSHOT", false}, {"3.3.10.7.2-b12", true}};
  start(versions.size(), 0, "yarn.resourcemanager.nodemanager.minimum.version=3.3.10");
  for (size_t i = 0; i < versions.size(); ++i) stock[i].version = versions[i].first;
  simulation.run_for(3s);
  for (size_t i = 0; i < versions.size(); ++i) {
    EXPECT_EQ(!stock[i].shut_down_for, versions[i].second) << versions[i].first;
  }
}

TEST_F(StockNode, GivesItsOwnLabelAndTakesAnAdministratorsSize) {
  start(1);
  stock[0].labels = {"gpu"};
  simulation.run_for(3s);
  EXPECT_EQ(view(report().getLabel()), "gpu");
  stock[0].labels.emplace();
  call<wire::AdminRequest>([](wire::AdminRequest::Builder out) {
    auto size = out.initResizeNodes(1)[0];
    size.setNode("stock0:8041");
    to_wire({{"memory-mb", 9216}}, size.initResources(1));
  });
  simulation.run_for(2s);
  EXPECT_EQ(view(report().getLabel()), "");
  EXPECT_EQ(from_wire(report().getCapacity()),
            (NamedResources{{"memory-mb", 9216}, {"vcores", 4}}));
  EXPECT_EQ(stock[0].capacity, from_wire(report().getCapacity()));
}

TEST_F(StockNode, LosesNoOutcomeWhileMessagesAndActorsAreLost) {
  start(1);
  start_application();
  stock[0].loses_answer = [this] { return simulation.random() % 4 == 0; };
  for (int32_t round = 1; round <= 60; ++round) {
    const FullContainerId task = acquire();
    stock[0].start(task);
    simulation.run_for(Duration(simulation.random() % 2'000'000));
    fault(ActorKind::node, round % 2 == 0 ? wire::FaultKind::DROP : wire::FaultKind::CRASH, 3s);
    simulation.run_for(Duration(simulation.random() % 4'000'000));
    stock[0].finish(task, round);
    simulation.run_for(Duration(simulation.random() % 2'000'000));
    if (round % 3 == 0) fault(ActorKind::node, wire::FaultKind::CRASH);
    ASSERT_EQ(outcome_of(task), round);
  }
  kill(application);
  fault(ActorKind::node, wire::FaultKind::DROP, 5s);
  EXPECT_TRUE(within(3min, [&] { return stock[0].holds_nothing(); }));
  EXPECT_EQ(launches, 1);
}

using MixedCluster = NodeScenario;

TEST_F(MixedCluster, SteersEachApplicationToItsKindOfNode) {
  start(1, 1);
  const std::string agent = cluster->nodes()[0].name;
  run_tasks(6);
  simulation.run_for(5s);
  EXPECT_EQ(report(agent).getGuaranteedContainers(), 4);
  EXPECT_EQ(report().getGuaranteedContainers(), 0);
  start_application();
  EXPECT_TRUE(report().getStock());
  EXPECT_FALSE(report(agent).getStock());
}

TEST_F(MixedCluster, AnAgentHoldsEachKeyBeforeItSigns) {
  start(0, 1, "", {.container_key_life = 20s});
  std::set<int32_t> held;
  simulation.observe([&](const Address&, const Address& to, const Message& message) {
    if (to.kind() != ActorKind::agent || message.type() != kType<wire::NodeKeys>) return;
    const auto ring = message.as<wire::NodeKeys>().getContainer();
    held.insert({ring.getCurrent().getId(), ring.getNext().getId()});
  });
  for (int step = 0; step < 100; ++step) {
    simulation.run_for(1s);
    const auto keys = cluster->manager()->keys().get();
    EXPECT_THAT(held, Contains(hadoop::KeyOfNode::id_for(
                          keys->as<wire::TokenKeys>().getContainer().getCurrent())));
  }
  simulation.observe({});
  EXPECT_GE(held.size(), 5U);
}

TEST_F(MixedCluster, NoAgentLearnsAnothersKeysOrTheClusters) {
  std::map<std::string, std::set<std::string>> holders;  // By secret.
  const auto note = [&](const std::string& holder, auto keys) {
    for (const auto ring : {keys.getContainer(), keys.getNode()}) {
      for (const auto key : {ring.getPrevious(), ring.getCurrent(), ring.getNext()}) {
        if (key.hasSecret())
          holders[{key.getSecret().begin(), key.getSecret().end()}].insert(holder);
      }
    }
  };
  simulation.observe([&](const Address& from, const Address& to, const Message& message) {
    if (to.kind() != ActorKind::agent || message.type() != kType<wire::NodeKeys>) return;
    note(from.to_string(), message.as<wire::NodeKeys>());
    note("manager", cluster->manager()->keys().get()->as<wire::TokenKeys>());
  });
  start(0, 2, "", {.container_key_life = 20s});
  simulation.run_for(1min);
  simulation.observe({});
  std::set<std::string> all;
  for (const auto& [secret, names] : holders) {
    EXPECT_EQ(names.size(), 1U);
    all.insert(names.begin(), names.end());
  }
  EXPECT_EQ(all.size(), 3U);
}

TEST_F(MixedCluster, AStrayNodeManagerDoesNotDisplaceALiveAgent) {
  start(0, 1);
  run_tasks(2);
  simulation.run_for(2s);
  const Address agent(ActorKind::node, cluster->nodes()[0].name);
  for (const Message& call :
       {Message::make<wire::StockFarewell>(), Message::make<wire::StockRegistration>()}) {
    cluster->manager_host()->post(Address(ActorKind::client, "stray"), agent, call);
    simulation.run_for(100ms);
    EXPECT_EQ(report(cluster->nodes()[0].name).getState(), NodeState::RUNNING);
    EXPECT_EQ(report(cluster->nodes()[0].name).getGuaranteedContainers(), 2);
  }
}

TEST_F(MixedCluster, AReloadThatChangesNoNodeMakesNoneSpeak) {
  start(1, 1);
  simulation.run_for(10s);
  int updates = 0;
  simulation.observe([&](const Address&, const Address&, const Message& message) {
    updates += message.type() == kType<wire::NodeUpdate> ? 1 : 0;
  });
  reload(source_from_text("root.queues=a; root.a.capacity=100"));
  simulation.run_for(10s);
  simulation.observe({});
  EXPECT_EQ(updates, 0);
}

class Draining : public NodeScenario {
 protected:
  void drain(const std::string& node, std::optional<Duration> timeout, bool cancel = false) {
    EXPECT_TRUE(ask([&](wire::Request::Builder out) {
                  out.initDrain().setHost(std::string(host_of(node)));
                  if (timeout) out.getDrain().setTimeoutMicros(timeout->count());
                  out.getDrain().setCancel(cancel);
                }).isDone());
  }
};

TEST_F(Draining, AStockNodeWaitsForItsApplicationsShuffleDataAndComesBackIfCancelled) {
  start(2);
  stock[0].connected = false;
  start_application();
  stock[0].connected = true;
  stock[1].sickness = "takes no more";
  simulation.run_for(3s);
  const FullContainerId map = acquire();
  stock[0].start(map);
  drain(stock[0].name, std::nullopt);
  EXPECT_TRUE(reaches(NodeState::DECOMMISSIONING));
  stock[0].finish(map, 0);
  EXPECT_EQ(outcome_of(map), 0);
  for (int i = 0; i < 150; ++i) wait_and_allocate();
  EXPECT_EQ(report().getState(), NodeState::DECOMMISSIONING);
  EXPECT_THAT(states_told, Contains(NodeState::DECOMMISSIONING));
  kill(application);
  EXPECT_TRUE(reaches(NodeState::DECOMMISSIONED));
  cluster->kill_manager(1s);
  simulation.run_for(10s);
  EXPECT_EQ(report().getState(), NodeState::DECOMMISSIONED);
  EXPECT_TRUE(stock[0].holds_nothing());
  drain(stock[0].name, std::nullopt, true);
  EXPECT_TRUE(reaches(NodeState::RUNNING));
  EXPECT_FALSE(stock[0].shut_down_for);
}

TEST_F(Draining, AnAgentTakesNoWorkAndHasItsTasksStoppedAtTheDeadline) {
  start(0, 1);
  const std::string agent = cluster->nodes()[0].name;
  const ApplicationId id = run_tasks(2);
  simulation.run_for(2s);
  drain(agent, 60s);
  EXPECT_TRUE(reaches(NodeState::DECOMMISSIONING, agent));
  run_tasks(1);
  simulation.run_for(55s);
  EXPECT_EQ(cluster->machine(0).running_programs(), 2U);
  simulation.run_for(7s);
  EXPECT_EQ(cluster->machine(0).running_programs(), 0U);
  EXPECT_EQ(report(agent).getState(), NodeState::DECOMMISSIONED);
  EXPECT_THAT(status(id).getContainers()[0].getDiagnostics().cStr(), HasSubstr("drain"));
  drain(agent, std::nullopt, true);
  EXPECT_TRUE(within(10s, [&] { return cluster->machine(0).running_programs() == 3; }));
}

TEST_F(Draining, AnExcludedStockNodeStaysUntilItsDeadlineAndIsThenShutDown) {
  start(1);
  start_application();
  drain(stock[0].name, 30s);
  auto source = source_from_text("yarn.resourcemanager.nodes.exclude-path=excluded");
  source.stand_ins["excluded"] = "stock0\n";
  reload(source);
  simulation.run_for(25s);
  EXPECT_THAT(stock[0].running(), SizeIs(1));
  EXPECT_TRUE(reaches(NodeState::DECOMMISSIONED));
  EXPECT_THAT(stock[0].running(), IsEmpty());
  simulation.run_for(2s);
  EXPECT_THAT(stock[0].shut_down_for.value_or(""), HasSubstr("exclude-path"));
}

class Swap : public NodeScenario {
 protected:
  const ApplicationId yarns{42, 1};
  // With the number that Heddle's first container gets.
  const FullContainerId foreign{yarns, 1, ContainerId::first_of_epoch(1)};
};

TEST_F(Swap, ANodeWaitsForYarnsContainersAndKeepsFilesThatAnotherNodeMayFetch) {
  start(2);
  stock[0].start(foreign);
  stock[1].applications = {yarns, {42, 2}};
  start_application();
  EXPECT_EQ(stock[1].running().at(0).container, foreign.container);
  kill(application);
  simulation.run_for(30min);
  EXPECT_TRUE(stock[0].runs(foreign));
  EXPECT_EQ(report().getState(), NodeState::UNHEALTHY);
  EXPECT_THAT(report().getHealthReport().cStr(), HasSubstr("container_e01_42_0001_01_000001"));
  EXPECT_EQ(stock[1].applications, std::set{yarns});
  stock[0].finish(foreign, 0);
  EXPECT_TRUE(reaches(NodeState::RUNNING));
  // A NodeManager that still runs a reducer may take a minute to find the manager.
  EXPECT_FALSE(within(1min, [&] { return stock[1].holds_nothing(); }));
  EXPECT_TRUE(within(1min, [&] { return stock[0].holds_nothing() && stock[1].holds_nothing(); }));
}

TEST_F(Swap, ConsentStopsYarnsContainersOnTheNamedHostsOnly) {
  start(2);
  stock[0].start(foreign);
  stock[1].start({yarns, 1, {7}});
  submit();
  simulation.run_for(1min);
  EXPECT_EQ(launches, 0);
  reload(source_from_text("heddle.migration.stop-foreign-containers-on=other, STOCK0"));
  EXPECT_TRUE(within(5s, [&] { return launches == 1; }));
  EXPECT_FALSE(stock[0].runs(foreign));
  EXPECT_FALSE(stock[0].applications.contains(yarns));
  EXPECT_THAT(stock[1].running(), SizeIs(1));
  reload(source_from_text("heddle.migration.stop-foreign-containers-on=*"));
  EXPECT_TRUE(within(5s, [&] { return stock[1].holds_nothing(); }));
}

}  // namespace
}  // namespace heddle
