#include <gtest/gtest.h>

#include "policies/model/exit_status.h"
#include "tests/actors/agent/simulated_node.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;

struct Agent : testing::Test, SimulatedNode {
  void SetUp() override { boot(); }
  void TearDown() override { EXPECT_TRUE(simulation.crashes().empty()); }
};

TEST_F(Agent, AsksForAWelcomeAndRegisters) {
  EXPECT_EQ(heard.welcomes_sought, 1);
  EXPECT_EQ(heard.registers, 1);
}

TEST_F(Agent, ReportsAProgramsStartAndExitStatus) {
  launch({.id = 1}, {10s, 3});
  EXPECT_TRUE(heard.running(1));
  simulation.run_for(10s);
  ASSERT_TRUE(heard.finished(1));
  EXPECT_EQ(heard.status[1].exit_status, 3);
  EXPECT_EQ(heard.status[1].finished_at - heard.status[1].started_at, 10s);
}

TEST_F(Agent, RunsAHadoopContainerUntilItIsStoppedAndListsItsApplicationUntilThatEnds) {
  tell(Message::make<wire::Launch>([](wire::Launch::Builder launch) {
    launch.initHadoopContext(1);
    auto assignment = launch.initContainers(1)[0];
    assignment.setContainer(1);
    assignment.setAttempt(2);
    to_wire(kTestApplication, assignment.initApplication());
  }));
  simulation.run_for(24h);
  EXPECT_TRUE(heard.running(1));
  tell(stop_order(1, exit_status::kPreempted));
  EXPECT_EQ(heard.status[1].exit_status, exit_status::kPreempted);
  welcome();
  EXPECT_EQ(heard.applications, std::vector{kTestApplication});

  tell(Message::make<wire::ApplicationEnded>(
      [](auto ended) { to_wire(kTestApplication, ended.initApplication()); }));
  welcome();
  EXPECT_TRUE(heard.applications.empty());
  EXPECT_TRUE(machine.applications().empty());
}

TEST_F(Agent, RunsNoTimerWhileNothingChanges) {
  launch({.id = 1}, {24h, 0, 100, 100});
  simulation.run_for(10s);
  const Time before = simulation.now();
  ASSERT_TRUE(simulation.step());
  EXPECT_GT(simulation.now() - before, 23h);
  simulation.run_for(10s);
  EXPECT_FALSE(simulation.step());
}

TEST_F(Agent, NeverStartsAContainerTwiceEvenOnceForgottenAndRestarted) {
  launch({.id = 1}, {1s});
  tell(launch_order({.id = 1}));
  simulation.run_for(2s);
  tell(forget_order(1));
  EXPECT_TRUE(machine.records().containers.empty());
  host.reset();
  boot();
  tell(launch_order({.id = 1}));
  EXPECT_EQ(starts[1], 1);
  EXPECT_TRUE(heard.finished(1));
}

TEST_F(Agent, EndsAContainerThatItNeverSawAndRefusesItsLaunch) {
  tell(stop_order(1, exit_status::kPreempted));
  launch({.id = 1});
  ASSERT_TRUE(heard.finished(1));
  EXPECT_EQ(heard.status[1].exit_status, exit_status::kPreempted);
  EXPECT_EQ(heard.status[1].started_at, Time{});
  EXPECT_EQ(starts[1], 0);
}

TEST_F(Agent, KeepsProgramsAndExitStatusesThroughARestart) {
  launch({.id = 1}, {5s, 9});
  launch({.id = 2});
  const uint64_t instance = heard.instance;
  host.reset();
  simulation.run_for(10s);
  boot();
  EXPECT_EQ(heard.instance, instance);
  EXPECT_EQ(heard.status[1].exit_status, 9);
  EXPECT_TRUE(heard.running(2));
  tell(stop_order(2, exit_status::kKilledByManager));
  EXPECT_EQ(heard.status[2].exit_status, exit_status::kKilledByManager);
}

TEST_F(Agent, RepeatsAnOutcomeUntilItIsForgotten) {
  heartbeat = 1s;
  welcome();
  launch({.id = 1}, {1ms});
  heard.status.clear();
  simulation.run_for(4s);
  EXPECT_TRUE(heard.finished(1));
  tell(forget_order(1));
  heard.status.clear();
  simulation.run_for(10s);
  EXPECT_TRUE(heard.status.empty());
}

TEST_F(Agent, IgnoresADeposedManagerEvenAfterARestart) {
  welcome(5);
  launch({.id = 1});
  host.reset();
  start_process();
  const int registers = heard.registers;
  welcome(4);
  launch({.id = 2});
  tell(stop_order(1, exit_status::kKilledByManager));
  tell(Message::make<wire::Dismiss>());
  EXPECT_EQ(heard.registers, registers);
  EXPECT_EQ(starts[2], 0);
  EXPECT_EQ(machine.running_programs(), 1);
}

TEST_F(Agent, WhileSavesFailGivesANewManagerItsOutcomesButLaunchesNothing) {
  launch({.id = 1}, {5s, 9});
  launch({.id = 2});
  machine.set_save_failure("the disk is full");
  welcome(5);
  EXPECT_EQ(heard.registers, 2);
  launch({.id = 3});
  tell(stop_order(2, exit_status::kKilledByManager));
  simulation.run_for(10s);
  EXPECT_EQ(heard.status[1].exit_status, 9);
  EXPECT_EQ(heard.status[2].exit_status, exit_status::kKilledByManager);
  EXPECT_EQ(heard.status[3].exit_status, exit_status::kLaunchFailed);
  EXPECT_EQ(starts[3], 0);
}

TEST_F(Agent, RegistersAgainWithItsKnownManagerWhileSavesFail) {
  launch({.id = 1}, {5s, 9});
  machine.set_save_failure("the disk is full");
  simulation.run_for(10s);
  host.reset();
  boot();
  EXPECT_EQ(heard.registers, 2);
  EXPECT_EQ(heard.status[1].exit_status, 9);
}

TEST_F(Agent, StartsAfreshForANewStoreWhichMayReuseIds) {
  welcome(5);
  launch({.id = 1});
  welcome(1, /*cluster=*/8);
  EXPECT_EQ(machine.running_programs(), 0);
  EXPECT_TRUE(heard.status.empty());
  launch({.id = 1, .application = {1800000000000, 1}});
  EXPECT_TRUE(heard.running(1));
}

TEST_F(Agent, StopsItsContainersAndExitsWhenDismissed) {
  launch({.id = 1});
  tell(Message::make<wire::Dismiss>([](auto dismiss) { dismiss.setReason("Excluded."); }));
  EXPECT_EQ(machine.running_programs(), 0);
  EXPECT_EQ(host, nullptr);
}

TEST_F(Agent, AsksForShippedFilesUntilTheyComeAndThenKeepsThem) {
  launch({.id = 1, .ships_files = true});
  simulation.run_for(1s);
  tell(launch_order({.id = 1, .ships_files = true}));
  EXPECT_EQ(heard.shipped_files_sought, 2);
  EXPECT_TRUE(heard.status[1].starting());
  tell(shipped_files_order("archive"));
  launch({.id = 2, .ships_files = true});
  EXPECT_TRUE(heard.running(1) && heard.running(2));
  EXPECT_EQ(heard.shipped_files_sought, 2);
}

TEST_F(Agent, MakesALaunchWaitForGpusThatAreHeldEvenAcrossARestart) {
  launch({.id = 1, .gpus = 1});
  launch({.id = 2, .gpus = 1});
  host.reset();
  boot();
  launch({.id = 3, .gpus = 1});
  EXPECT_TRUE(heard.status[3].starting());
  tell(stop_order(2, exit_status::kPreempted));
  EXPECT_TRUE(heard.running(3));
  EXPECT_EQ(gpus[1], std::vector<uint32_t>{0});
  EXPECT_EQ(gpus[3], std::vector<uint32_t>{1});
}

TEST_F(Agent, FailsALaunchForMoreGpusThanItHas) {
  launch({.id = 1, .gpus = 3});
  EXPECT_EQ(heard.status[1].exit_status, exit_status::kLaunchFailed);
}

TEST(ForgottenIds, CountWhatTheyDropAsForgotten) {
  ForgottenIds forgotten;
  for (uint64_t i = 1; i <= ForgottenIds::kCapacity + 10; ++i) forgotten.add({2 * i});
  EXPECT_EQ(forgotten.ids().size(), ForgottenIds::kCapacity);
  EXPECT_TRUE(forgotten.contains({2}));
  EXPECT_FALSE(forgotten.contains({101}));
}

// The test repeats its orders as a node actor does, while actors and the process fail at random.
class FaultyRun : public SimulatedNode {
 public:
  static constexpr uint64_t kTasks = 12;
  using SimulatedNode::SimulatedNode;

  void inject_fault() {
    const uint64_t roll = simulation.random() % 7;
    if (roll == 6) {
      host.reset();
      return start_process();
    }
    const auto targets = host->all_of(roll < 3 ? ActorKind::agent : ActorKind::container);
    for (const Address& target : targets) {
      host->post(Address(ActorKind::admin), target, Message::make<wire::Fault>([&](auto fault) {
                   fault.setId(++fault_id_);
                   fault.setKind(static_cast<wire::FaultKind>(roll % 3));
                   fault.setTarget(target.to_string());
                   fault.setDurationMicros(1 + simulation.random() % 1'500'000);
                 }));
    }
  }

  void repeat_orders() {
    if (std::exchange(heard.welcomes_sought, 0) > 0) welcome();
    for (uint64_t id = 1; id <= kTasks; ++id) {
      if (heard.finished(id)) outcomes.emplace(id, heard.status[id].exit_status);
      if (simulation.random() % 3 != 0) continue;
      if (outcomes.contains(id)) {
        tell(forget_order(id));
      } else if (!heard.running(id)) {
        launch({.id = id, .gpus = id % 2 == 0}, {id % 4 == 0 ? 24h : id * 700ms, int32_t(id)});
      } else if (id % 4 == 0) {
        tell(stop_order(id, int32_t(id)));
      }
    }
    simulation.run_for(300ms);
  }

  std::map<uint64_t, int32_t> outcomes;

 private:
  uint64_t fault_id_ = 0;
};

TEST(AgentUnderFaults, RunsEachContainerOnceAndLeavesNothingBehind) {
  for (uint64_t seed = 1; seed <= 100; ++seed) {
    SCOPED_TRACE(seed);
    FaultyRun run(seed);
    run.boot();
    for (int round = 0; round < 120; ++round) {
      if (round < 30) run.inject_fault();
      run.repeat_orders();
    }
    for (uint64_t id = 1; id <= FaultyRun::kTasks; ++id) {
      ASSERT_EQ(run.starts[id], 1) << id;
      ASSERT_EQ(run.outcomes[id], id);
    }
    ASSERT_TRUE(run.machine.records().containers.empty());
    ASSERT_TRUE(run.host->all_of(ActorKind::container).empty());
    ASSERT_TRUE(run.simulation.crashes().empty());
  }
}

}  // namespace
}  // namespace heddle
