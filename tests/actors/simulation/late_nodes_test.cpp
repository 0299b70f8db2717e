#include "tests/actors/simulation/master_scenario.h"

namespace heddle {
namespace {

// root.a may hold 4 GiB, which is one of the two nodes.
constexpr const char* kCappedHalf =
    "root.queues=a,b; root.a.capacity=50; root.a.maximum-capacity=50; root.b.capacity=50;"
    "heddle.placement.node-choice=pack; .maximum-am-resource-percent=1;";

class LateNode : public MasterScenario {
 protected:
  size_t busiest_node() {
    return cluster->machine(0).running_programs() >= cluster->machine(1).running_programs() ? 0 : 1;
  }
  void restart_without(size_t node, Duration late_for) {
    cluster->cut_link(node, late_for);
    cluster->kill_manager(1s);
    simulation.run_for(3s);
  }
};

TEST_F(LateNode, ItsStoredTasksCountAgainstTheirQueuesMaximum) {
  start(kCappedHalf);
  submit("a", 8);
  ASSERT_EQ(running(), 4U);
  restart_without(busiest_node(), 5min);
  simulation.run_for(4min);
  EXPECT_EQ(running(), 4U);
}

TEST_F(LateNode, ItsTasksCountExactlySoTheRestOfTheMaximumIsServedAtOnce) {
  start(kCappedHalf);
  submit("a", 3);
  restart_without(busiest_node(), 5min);
  EXPECT_EQ(status(submit("a", 3)).getTasksRunning(), 1U);
}

TEST_F(LateNode, TheRoomOfTasksThatEndedThereReturnsWithItsReport) {
  program.duration = 10s;
  start(kCappedHalf);
  const ApplicationId id = submit("a", 8);
  restart_without(busiest_node(), 20s);
  simulation.run_for(10s);
  EXPECT_EQ(starts, 4);
  simulation.run_for(30s);
  EXPECT_EQ(starts, 8);
  EXPECT_EQ(status(id).getTasksSucceeded(), 8U);
  EXPECT_THAT(cluster->scheduler()->containers_of(id), IsEmpty());
}

TEST_F(LateNode, ItsSizeCountsAgainstTheQueueOfARecoveredMasterAndNoOther) {
  start(kCappedHalf);
  submit_master("a");
  register_master();
  ASSERT_THAT(launch(3), SizeIs(3));
  restart_without(busiest_node(), 2min);
  register_master();
  EXPECT_THAT(launch(2), IsEmpty());
  EXPECT_EQ(status(submit("b", 2)).getTasksRunning(), 2U);
  simulation.run_for(1min);
  EXPECT_EQ(allocate().getGranted().size(), 0U);
}

TEST_F(LateNode, AMasterThatNeverRegisteredHidesNothing) {
  start(kCappedHalf);
  submit_master("a");
  restart_without(busiest_node(), 2min);
  EXPECT_EQ(status(submit("a", 4)).getTasksRunning(), 3U);
}

TEST_F(LateNode, OnceItIsLostItsTasksRunElsewhere) {
  start(kCappedHalf, {.node_expiry = 1min});
  const ApplicationId id = submit("a", 2);
  restart_without(busiest_node(), 1h);
  simulation.run_for(2min);
  EXPECT_EQ(starts, 4);
  EXPECT_THAT(cluster->scheduler()->containers_of(id), SizeIs(2));
}

TEST_F(LateNode, ADeposedManagerGrantsNothing) {
  program.duration = 5s;
  start("");
  submit("", 20);
  cluster->fail_over({.lingers = 30s, .cut_from_store = 30s, .followers_lag = 20s});
  simulation.run_for(2min);
  EXPECT_THAT(cluster->checker().violations(), IsEmpty());
  EXPECT_EQ(starts, 20);
}

TEST(RecoveryWait, OutlastsTheSleepsOfStockNodes) {
  EXPECT_EQ(options_of("").recovery_wait, 30s);
  EXPECT_EQ(options_of("").stock_recovery_wait, 60s);
  EXPECT_EQ(options_of("yarn.resourcemanager.connect.retry-interval.ms=90000").stock_recovery_wait,
            120s);
  const std::string ha =
      "yarn.resourcemanager.ha.enabled=true; yarn.resourcemanager.ha.rm-ids=rm1,rm2;";
  // Twice a sleep of up to 45 s, and twice a connection that takes 20 s to fail.
  EXPECT_EQ(options_of(ha).stock_recovery_wait, 130s);
  EXPECT_EQ(options_of(ha + "yarn.client.failover-sleep-max-ms=60000").stock_recovery_wait, 220s);
  EXPECT_EQ(options_of(ha + "heddle.manager.recovery-wait-ms=5000").stock_recovery_wait, 5s);
  EXPECT_EQ(options_of("yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms=45000")
                .recovery_wait,
            45s);
}

}  // namespace
}  // namespace heddle
