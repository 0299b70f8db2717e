#include <gmock/gmock.h>

#include "tests/policies/scheduler/scenario.h"

namespace heddle {
namespace {

const std::string kQueuePerUser = "<queueMaxAMShareDefault>0.5</queueMaxAMShareDefault>";

ApplicationId start_master(Scenario& s, const std::string& queue, const std::string& label = "") {
  return s.run(queue, 1, gib(1), "ana", {.label = label, .master = true});
}

// In the queues q0, q1, ... under `parent`. Returns how many start.
int start_masters(Scenario& s, int count, const std::string& parent = "",
                  const std::string& label = "") {
  int started = 0;
  for (int queue = 0; queue < count; ++queue) {
    started += s.held(start_master(s, parent + "q" + std::to_string(queue), label));
  }
  return started;
}

int64_t masters_in(Scenario& s, const std::string& queue) {
  return s.figures(queue).partitions[0].masters[kMemory] / 1024;
}

TEST(RoomForTasks, WithNoQueueFileMastersHoldHalf) {
  Scenario s("");
  s.add_nodes(8, gib(2, 2));
  for (int job = 0; job < 20; ++job) start_master(s, "default");
  EXPECT_EQ(masters_in(s, "default"), 8);
}

TEST(RoomForTasks, TheFirstMastersOfManyQueuesLeaveHalfOfASmallCluster) {
  Scenario s("", kQueuePerUser);
  s.add_nodes(1, gib(4, 4));
  EXPECT_EQ(start_masters(s, 4), 2);
}

TEST(RoomForTasks, AndAQuarterOfALargeOne) {
  Scenario s("", kQueuePerUser);
  s.add_nodes(10, gib(4, 4));
  EXPECT_EQ(start_masters(s, 40), 30);
}

TEST(RoomForTasks, TheyLeaveRoomUnderAParentsMaximum) {
  Scenario s("", R"(<queue name="p" type="parent"><maxResources>4096 mb, 4 vcores</maxResources>
                    </queue>)");
  s.add_nodes(10, gib(4, 4));
  EXPECT_EQ(start_masters(s, 4, "p."), 2);
}

TEST(RoomForTasks, AndUnderALabel) {
  Scenario s(kHalves + R"(root.a.accessible-node-labels=gpu; root.b.accessible-node-labels=gpu;
      root.a.accessible-node-labels.gpu.capacity=50; root.b.accessible-node-labels.gpu.capacity=50)");
  s.add_nodes(4, gib(4));
  s.add_nodes(1, gib(2), {.label = "gpu"});
  EXPECT_EQ(s.held(start_master(s, "a", "gpu")), 1);
  EXPECT_EQ(s.held(start_master(s, "b", "gpu")), 0);
}

TEST(RoomForTasks, NodesThatTakeNoWorkAreNoRoom) {
  Scenario s("", kQueuePerUser);
  s.add_nodes(1, gib(4, 4));
  s.add_nodes(9, gib(4, 4), {.takes_work = false});
  EXPECT_EQ(start_masters(s, 4), 2);
}

TEST(RoomForTasks, TheFirstMasterStartsHoweverSmallTheCluster) {
  Scenario s("");
  s.add_nodes(1, gib(1));
  EXPECT_EQ(s.held(start_master(s, "default")), 1);
}

TEST(RoomForTasks, MastersThatWantNoTasksAreJoinedByOneAMinuteWhileOneContainerStaysFree) {
  Scenario s("");
  s.add_nodes(1, gib(8, 8));
  for (int job = 0; job < 9; ++job) start_master(s, "default");
  s.wait(1min);
  EXPECT_EQ(masters_in(s, "default"), 5);
  s.wait(1h);
  EXPECT_EQ(masters_in(s, "default"), 7);
  EXPECT_FALSE(s.next_pass);
}

TEST(RoomForTasks, NoneJoinsThemWhileATaskWaits) {
  Scenario s("");
  s.add_nodes(1, gib(8, 8));
  const auto first = start_master(s, "default");
  for (int job = 0; job < 8; ++job) start_master(s, "default");
  Ask tasks = s.ask(first, 2, gib(3));
  s.wait(1h);
  EXPECT_EQ(masters_in(s, "default"), 4);
  tasks.count = 0;
  s.scheduler.set_ask(first, tasks, s.now);
  s.wait(1s);
  EXPECT_EQ(masters_in(s, "default"), 5);
}

// Four jobs of root.a, whose masters hold half of the node, have more tasks than can run.
ApplicationId start_master_behind_backlog(Scenario& s, int task_gib) {
  s.add_nodes(1, gib(8, 8));
  std::vector<ApplicationId> jobs(4);
  for (ApplicationId& job : jobs) job = start_master(s, "a");
  for (const ApplicationId job : jobs) s.ask(job, 20, gib(task_gib));
  s.wait(1h);
  return start_master(s, "b");
}

TEST(RoomForTasks, ABacklogDoesNotKeepAnotherLeafFromPreemptingForItsFirstMaster) {
  Scenario s("yarn.scheduler.fair.preemption=true",
             "<defaultFairSharePreemptionTimeout>5</defaultFairSharePreemptionTimeout>");
  const auto other = start_master_behind_backlog(s, 1);
  s.wait(10s);
  EXPECT_THAT(s.why(other), testing::HasSubstr("preempting: "));
}

TEST(RoomForTasks, UnlessThoseTasksWouldNoLongerFit) {
  Scenario s("", kQueuePerUser);
  const auto other = start_master_behind_backlog(s, 4);
  s.wait(1h);
  EXPECT_THAT(s.why(other), testing::StartsWith("master_limit: "));
}

TEST(RoomForTasks, WhereMastersMayHaveAllTheLastWaitsUntilNoTaskWantsItsRoom) {
  for (const bool fair : {false, true}) {
    Scenario s(fair ? "" : kOneQueue + "root.a.maximum-am-resource-percent=1",
               fair ? R"(<queue name="a"><maxAMShare>-1</maxAMShare></queue>)" : "");
    s.add_nodes(1, gib(4, 4));
    for (int job = 0; job < 4; ++job) start_master(s, "a");
    const auto job = s.run("a", 1, gib(1));
    s.wait(1h);
    EXPECT_EQ(s.held(job), 1);
    s.finish(job);
    s.wait(1s);
    EXPECT_EQ(masters_in(s, "a"), 4);
  }
}

TEST(RoomForTasks, APlaceThatComesFreeGoesToAQueueWithNoMasterFirst) {
  Scenario s("", kQueuePerUser);
  s.add_nodes(1, gib(4, 4));
  const auto first = start_master(s, "a");
  for (int job = 0; job < 5; ++job) start_master(s, "a");
  const auto other = start_master(s, "b");
  EXPECT_EQ(s.held(other), 0);
  s.finish(first);
  EXPECT_EQ(s.held(other), 1);
}

TEST(RoomForTasks, TheLastWholeNodeIsKeptUntilAnotherMasterHasSaidWhatItNeeds) {
  for (const int task : {0, 1, 4}) {
    Scenario s("");
    s.add_nodes(2, gib(4, 4));
    const auto first = start_master(s, "default");
    s.run("default", 3, gib(1), "bo", {.hosts = {"n0"}, .strict_locality = true});
    const auto second = start_master(s, "default");
    s.wait(59s);
    EXPECT_EQ(s.held(second), 0);
    s.ask(first, task > 0 ? 1 : 0, gib(task));
    s.wait(task > 0 ? 0s : 1s);
    EXPECT_EQ(s.hosts_of(second), task == 4 ? "" : "n1");
    EXPECT_EQ(s.held(first), task > 0 ? 2 : 1);
  }
}

TEST(RoomForTasks, ButForNoMoreThanTenMinutes) {
  Scenario s("");
  s.add_nodes(2, gib(4, 4));
  const auto first = start_master(s, "default");
  s.run("default", 3, gib(1), "bo", {.hosts = {"n0"}, .strict_locality = true});
  s.run("default", 1, gib(1), "bo");
  s.ask(first, 1, gib(4));
  const auto second = start_master(s, "default");
  s.wait(599s);
  EXPECT_EQ(s.held(second), 0);
  s.wait(1s);
  EXPECT_EQ(s.hosts_of(second), "n1");
}

TEST(RoomForTasks, MastersLeaveWholeNodesAndLargeOnesToTasks) {
  Scenario s("");
  s.add_nodes(1, gib(16, 16));
  s.add_nodes(3, gib(4, 4));
  std::string hosts;
  for (int job = 0; job < 4; ++job) hosts += s.hosts_of(start_master(s, "default"));
  EXPECT_EQ(hosts, "n1n2n1n2");
}

}  // namespace
}  // namespace heddle
