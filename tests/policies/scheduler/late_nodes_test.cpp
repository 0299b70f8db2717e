#include "tests/policies/scheduler/scenario.h"

namespace heddle {
namespace {

const ApplicationId kRecovered{0, 1};

// Four nodes of 4 GiB, of which n0 is late, and an attempt of ana's that ran before the restart.
void restart_with(Scenario& s, const std::string& queue) {
  s.scheduler.add_application(
      {.id = kRecovered, .queue = "root." + queue, .user = "ana", .recovered_attempt = true});
  s.add_nodes(1, gib(4, 4), {.reported = false});
  s.add_nodes(3, gib(4, 4));
}

void restore_on_late_node(Scenario& s, ApplicationId application, uint64_t number, int64_t size) {
  EXPECT_TRUE(s.scheduler.restore(
      {.id = {number}, .application = application, .spec = spec_of(gib(size))}));
}

void report_late_node(Scenario& s) {
  s.nodes[0].reported = true;
  s.scheduler.set_node(s.nodes[0]);
  s.pass();
}

TEST(LateNodes, TheirSizeCountsAgainstTheMaximumOfAQueueWithARecoveredAttempt) {
  Scenario s(kHalves + "root.a.maximum-capacity=50; root.b.maximum-capacity=50");
  restart_with(s, "a");
  const auto job = s.run("a", 99, gib(1), "bo");
  EXPECT_EQ(s.held(job), 4);
  EXPECT_EQ(s.held(s.run("b", 99, gib(1))), 8);
  restore_on_late_node(s, kRecovered, 1, 1);
  report_late_node(s);
  EXPECT_EQ(s.held(job), 7);
}

TEST(LateNodes, TheirStoredTasksCountExactly) {
  Scenario s(kHalves + "root.a.maximum-capacity=50; root.b.maximum-capacity=50");
  restart_with(s, "a");
  const auto other = s.submit("b");
  restore_on_late_node(s, other, 1, 3);
  s.ask(other, 99, gib(1));
  EXPECT_EQ(s.held(s.run("a", 99, gib(1))), 7);
  EXPECT_EQ(s.figures("b").partitions[0].used[kMemory], 8192);
}

TEST(LateNodes, AQueueThatMayHaveTheWholeClusterIsServedAtOnce) {
  Scenario s(kOneQueue);
  restart_with(s, "a");
  s.ask(kRecovered, 99, gib(1));
  s.pass();
  EXPECT_EQ(s.held(kRecovered), 12);
  EXPECT_EQ(s.hosts_of(kRecovered).find("n0"), std::string::npos);
}

TEST(LateNodes, TheyCountAgainstAParentThroughAReloadAndUntilTheyAreRemoved) {
  const std::string queues = R"(<queue name="p"><maxResources>6144 mb, 16 vcores</maxResources>
                                <queue name="a"/><queue name="b"/></queue>)";
  Scenario s("", queues);
  restart_with(s, "p.a");
  const auto job = s.run("p.b", 99, gib(1));
  s.reload("", queues);
  s.pass();
  EXPECT_EQ(s.held(job), 2);
  s.scheduler.remove_node(NodeId{0});
  s.pass();
  EXPECT_EQ(s.held(job), 6);
}

TEST(LateNodes, TheyCountAgainstTheLimitOfAUserWithARecoveredAttempt) {
  Scenario s("root.queues=a,b; root.a.capacity=25; root.b.capacity=75");
  restart_with(s, "a");
  EXPECT_EQ(s.scheduler.view(kRecovered)->headroom[kMemory], 1024);
  s.ask(kRecovered, 99, gib(1));
  EXPECT_EQ(s.held(s.run("a", 99, gib(1), "bo")), 5);
  EXPECT_EQ(s.held(kRecovered), 1);
  report_late_node(s);
  EXPECT_EQ(s.held(kRecovered), 5);
}

TEST(LateNodes, TheChargeFollowsAMoveAndEndsWithTheApplication) {
  Scenario s(kHalves + "root.a.maximum-capacity=50; root.b.maximum-capacity=50");
  restart_with(s, "a");
  s.scheduler.move_application(kRecovered, "root.b");
  const auto job = s.run("b", 99, gib(1));
  EXPECT_EQ(s.held(job), 4);
  s.finish(kRecovered);
  EXPECT_EQ(s.held(job), 8);
}

TEST(LateNodes, ARecoveredAttemptKeepsItsPlaceAmongThoseThatRun) {
  Scenario s(kOneQueue + "root.a.max-parallel-apps=1");
  const auto urgent = s.submit("a", "bo", 9);
  restart_with(s, "a");
  s.ask(urgent, 1, gib(1));
  s.pass();
  EXPECT_EQ(s.held(urgent), 0);
}

}  // namespace
}  // namespace heddle
