#include <gtest/gtest.h>

#include "policies/model/exit_status.h"
#include "tests/actors/agent/simulated_node.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;

// The node has 4096 MiB and 4 vcores, so it evicts past 3891 MiB and 3.96 vcores.
struct AgentUsage : testing::Test, SimulatedNode {
  void SetUp() override { boot(); }
};

TEST_F(AgentUsage, IsReportedOnlyOnceAContainerIsNoLongerYoung) {
  launch({.id = 1}, {1h, 0, 100, 250});
  simulation.run_for(2s);
  EXPECT_TRUE(heard.usage.empty());
  EXPECT_EQ(heard.node_usage, (Usage{100, 250}));
  simulation.run_for(2s);
  EXPECT_EQ(heard.usage[1], (Usage{100, 250}));
}

TEST_F(AgentUsage, KillsAContainerOverItsMemoryAndGivesTheFigures) {
  launch({.id = 1}, {1h, 0, 1025});
  launch({.id = 2}, {1h, 0, 1024});
  simulation.run_for(2s);
  EXPECT_EQ(heard.status[1].exit_status, exit_status::kOverMemory);
  EXPECT_EQ(heard.status[1].diagnostics,
            "Killed for using 1025 MiB of memory, over its limit of 1024 MiB. Ask for more "
            "memory-mb.");
  EXPECT_TRUE(heard.running(2));
}

TEST_F(AgentUsage, EvictsTheLeastWorkThatMakesRoomWithTheManagerDown) {
  for (const uint64_t id : {1, 2, 3}) {
    launch({.id = id, .opportunistic = true}, {1h, 0, 800});
    simulation.run_for(1min);
  }
  programs[4] = {1h, 0, 2000};
  host->post(Address(ActorKind::link), Address(ActorKind::agent, "a:1"),
             launch_order({.id = 4, .memory_mb = 2048}));
  tell(Message::make<wire::LinkDown>());
  simulation.run_for(2s);
  EXPECT_EQ(machine.running_programs(), 3);
  welcome();
  EXPECT_TRUE(heard.status[3].evicted);
  EXPECT_EQ(heard.status[3].exit_status, exit_status::kEvicted);
  EXPECT_EQ(heard.status[3].diagnostics,
            "Evicted because the node's containers used 4400 MiB of memory, past the 3891 MiB "
            "allowed of its 4096 MiB. This opportunistic container used 800 MiB and 0.00 vcores.");
  EXPECT_FALSE(heard.under_pressure);
}

TEST_F(AgentUsage, NeverEvictsAPromotedContainer) {
  launch({.id = 1, .opportunistic = true}, {1h, 0, 1024});
  tell(promote_order(1));
  EXPECT_FALSE(heard.status[1].opportunistic());
  host.reset();
  boot();
  launch({.id = 2, .memory_mb = 3072}, {1h, 0, 3072});
  simulation.run_for(10s);
  EXPECT_EQ(machine.running_programs(), 2);
}

TEST_F(AgentUsage, EvictsForCpuOnlyWhenTheExcessLasts) {
  launch({.id = 1, .opportunistic = true}, {1h, 0, 10, 1000});
  launch({.id = 2, .vcores = 4}, {3s, 0, 10, 3500});
  simulation.run_for(1min);
  EXPECT_TRUE(heard.running(1));
  launch({.id = 3, .vcores = 4}, {1h, 0, 10, 3500});
  simulation.run_for(6s);
  EXPECT_TRUE(heard.status[1].evicted);
}

TEST_F(AgentUsage, BrakesAndThenEvictsAsTheMachineRunsShort) {
  machine.set_memory_pressure(true);
  launch({.id = 1, .opportunistic = true}, {1h, 0, 100});
  launch({.id = 2}, {1h, 0, 100});
  simulation.run_for(10s);
  EXPECT_TRUE(heard.under_pressure && heard.running(1));
  machine.set_memory_pressure(true, 500);
  simulation.run_for(2s);
  EXPECT_TRUE(heard.status[1].evicted && heard.running(2));
  machine.set_memory_pressure(false);
  simulation.run_for(2s);
  EXPECT_FALSE(heard.under_pressure);
}

}  // namespace
}  // namespace heddle
