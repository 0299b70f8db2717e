#include "tests/policies/scheduler/scenario.h"

namespace heddle {
namespace {

TEST(Why, AQueueAtItsMaximum) {
  Scenario s(kHalves + "root.a.maximum-capacity=50");
  s.add_nodes(2, gib(4));
  s.run("a", 9, gib(1));
  EXPECT_EQ(
      s.why(s.run("a", 12, gib(1), "bo")),
      "queue_maximum: root.a may hold 4 GiB (yarn.scheduler.capacity.root.a.maximum-capacity) "
      "and holds 4 GiB; 12 containers of 1 GiB wait, with 1 application ahead.");
}

TEST(Why, AKindOfNodeThatTheClusterLacks) {
  Scenario s(kOneQueue);
  s.add_nodes(1, gib(4));
  const auto needs_stock = s.submit("a", "ana", 0, NodeKind::stock);
  s.ask(needs_stock, 2, gib(1));
  s.pass();
  EXPECT_EQ(s.why(needs_stock),
            "no_node_fits: It needs a stock NodeManager (for a type in "
            "heddle.stock-nodes.application-types, the tag heddle-stock-nodes, or its master's "
            "runtime), and the cluster has none; 2 containers of 1 GiB wait.");
  s.nodes[0].traits.kind = NodeKind::stock;
  s.scheduler.set_node(s.nodes[0]);
  const auto needs_agent = s.submit("a", "ana", 0, NodeKind::agent);
  s.ask(needs_agent, 1, gib(2));
  s.pass();
  EXPECT_EQ(s.held(needs_stock), 2);
  EXPECT_EQ(s.why(needs_agent),
            "no_node_fits: It needs one of Heddle's agents, as `heddle run` does, and the cluster "
            "has none; 1 container of 2 GiB waits.");
  s.add_nodes(1, gib(1));
  EXPECT_EQ(s.why(needs_agent),
            "no_node_fits: No node could take it even when empty; 1 container of 2 GiB waits. "
            "The largest that it may use has 1 GiB (yarn.nodemanager.resource.memory-mb): ask for "
            "less, or add a larger one. "
            "Ruled out, of 2 nodes: 1 as not Heddle's agents, 1 as too small in memory-mb.");
}

TEST(Why, ALocalityDelayBeforeItBorrowsASharedLabelsNodeForWhichNothingIsPreempted) {
  Scenario s(kHalves + kGpuLabel + kUnpacedPreemption + "heddle.node-labels.non-exclusive=gpu");
  s.add_nodes(1, gib(2));
  s.run("a", 2, gib(1));
  s.add_nodes(1, gib(2), {.rack = "/far", .label = "gpu"});
  s.now += 1min;
  const auto b = s.run("b", 1, gib(1), "ana", {.hosts = {"n0"}});
  EXPECT_TRUE(s.why(b).starts_with("locality_delay: It holds out 2.0 s more")) << s.why(b);
  s.wait(2s);
  EXPECT_EQ(s.hosts_of(b), "n1");
  EXPECT_TRUE(s.preemptions.empty());
}

TEST(Why, ALocalityDelayBeforeItRunsOpportunistically) {
  Scenario s(kOneQueue + kOverAllocation);
  s.add_nodes(2, gib(2, 2), {.takes_opportunistic = true});
  const auto full = s.run("a", 2, gib(2));
  s.scheduler.observe(s.scheduler.containers_of(full).back().id, 0, 0);
  const auto near = s.run("a", 1, gib(1), "bo", {.hosts = {"n0"}});
  EXPECT_EQ(s.scheduler.why(near, s.now).front().code, "locality_delay");
}

TEST(Why, AReservationOfTheSecondOfTwoLikeAsks) {
  Scenario s(kHalves);
  s.add_nodes(1, gib(4));
  const auto small = s.run("a", 99, gib(1));
  const auto large = s.run("b", 1, gib(4), "ana", {.priority = 2});
  s.ask(large, 1, gib(4), {.priority = 1});
  s.complete(small);
  EXPECT_EQ(s.scheduler.why(large, s.now).at(1).code, "reserved");
}

TEST(Why, AUserAtItsFactor) {
  Scenario s("root.queues=a,b; root.a.capacity=25; root.b.capacity=75");
  s.add_nodes(2, gib(8));
  EXPECT_EQ(s.why(s.run("a", 17, gib(1))),
            "user_limit: root.a lets user ana hold 4 GiB "
            "(yarn.scheduler.capacity.root.a.user-limit-factor 1 times its guarantee, 4 GiB) and "
            "the user holds 5 GiB; "
            "12 containers of 1 GiB wait.");
}

TEST(Why, AUserAboveItsPartAmongOthers) {
  Scenario s(kOneQueue + "root.a.minimum-user-limit-percent=25");
  s.add_nodes(2, gib(4));
  const auto ana = s.run("a", 6, gib(1));
  s.run("a", 1, gib(2), "bo", {.hosts = {"n0"}, .strict_locality = true});
  s.ask(ana, 1, gib(1));
  s.pass();
  EXPECT_EQ(s.why(ana),
            "user_limit: root.a lets user ana hold 4 GiB "
            "(yarn.scheduler.capacity.root.a.minimum-user-limit-percent 25, among 2 active users) "
            "and the user holds 6 GiB; 1 container of 1 GiB waits.");
}

TEST(Why, MastersAtTheirLimit) {
  Scenario s(kOneQueue);
  s.add_nodes(1, gib(10));
  s.run("a", 1, gib(1), "ana", {.master = true});
  s.run("a", 1, gib(1), "ana", {.master = true});
  EXPECT_EQ(s.why(s.run("a", 1, gib(2), "bo", {.master = true})),
            "master_limit: root.a lets masters hold 1 GiB "
            "(yarn.scheduler.capacity.root.a.maximum-am-resource-percent 0.1 of the room that the "
            "queue can reach) and they hold 1 GiB; "
            "its master needs 2 GiB, with 1 application ahead.");
}

TEST(Why, AQueueOrAUserRunningAllTheApplicationsThatItMay) {
  Scenario s("", R"(<queue name="a"><maxRunningApps>1</maxRunningApps></queue><queue name="b"/>
                    <user name="ana"><maxRunningApps>1</maxRunningApps></user>)");
  s.submit("a", "ana");
  s.submit("a", "bo");
  EXPECT_EQ(s.why(s.submit("a", "cy")),
            "application_limit: root.a may run 1 application at once (<maxRunningApps> of root.a) "
            "and runs 1; 1 application ahead.");
  EXPECT_EQ(s.why(s.submit("b", "ana")),
            "application_limit: User ana may run 1 application at once (<maxRunningApps> of user "
            "ana) and runs 1; 0 applications ahead.");
}

TEST(Why, NoNodeCouldEverTakeIt) {
  Scenario s(kOneQueue + kWithGpus);
  s.add_nodes(1, gib(8, 8, 1));
  s.add_nodes(2, gib(8, 8, 0));
  s.add_nodes(1, gib(2, 8, 1));
  s.add_nodes(1, gib(8, 8, 1), {.label = "gpu"});
  s.add_nodes(1, gib(8, 8, 1), {.takes_work = false});
  const auto application = s.submit("a");
  s.scheduler.set_blacklist(application, {"n0"});
  s.ask(application, 1, gib(4, 1, 1));
  s.pass();
  EXPECT_EQ(
      s.why(application),
      "no_node_fits: No node could take it even when empty; 1 container of 4 GiB, "
      "1 yarn.io/gpu waits. n0:1 is large enough, but is on the application's blacklist, which its "
      "master or `--exclude` sets. Ruled out, of 6 nodes: 1 by label, 1 as draining, unhealthy or "
      "silent, 1 by the blacklist, 1 as too small in memory-mb, 2 as too small in yarn.io/gpu.");
}

TEST(Why, AnInheritedMaximumNamesTheKeyThatSetsIt) {
  Scenario s(kHalves + "root.a.maximum-capacity=50; root.a.queues=x; root.a.x.capacity=100");
  s.add_nodes(2, gib(4));
  EXPECT_NE(
      s.why(s.run("a.x", 9, gib(1))).find("(yarn.scheduler.capacity.root.a.maximum-capacity)"),
      std::string::npos);
}

TEST(Why, AFullClusterSaysWhatKeepsPreemptionAndOverAllocationFromHelping) {
  Scenario s(kHalves +
             "yarn.nodemanager.overallocation.general-utilization-threshold=0.9; "
             "heddle.queue.root.b.opportunistic=false");
  s.add_nodes(1, gib(4));
  s.run("a", 4, gib(1));
  EXPECT_TRUE(s.why(s.run("b", 1, gib(1)))
                  .ends_with("Its queue is below its guarantee, but preemption is off "
                             "(yarn.resourcemanager.scheduler.monitor.enable). Its queue takes no "
                             "opportunistic room (heddle.queue.root.b.opportunistic)."));
}

TEST(Why, AFullClusterAndAReservation) {
  Scenario s(kHalves);
  s.add_nodes(2, gib(2));
  const auto small = s.run("a", 6, gib(1));
  const auto large = s.run("b", 1, gib(2));
  s.complete(small);
  EXPECT_EQ(
      s.why(small),
      "cluster_full: No node that it may use has room; 2 containers of 1 GiB wait, with "
      "0 applications ahead. Ruled out, of 2 nodes: 1 for too little free memory-mb, "
      "1 as reserved. The room on n0:1 is kept for a container of 2 GiB of application_1_0002. "
      "Preemption is off (yarn.resourcemanager.scheduler.monitor.enable), and root.a holds 3 GiB "
      "against a guarantee of 2 GiB (yarn.scheduler.capacity.root.a.capacity).");
  EXPECT_TRUE(s.why(large).ends_with(
      "\nreserved: Room is kept for 1 container as it comes free, the first on n0:1."));
}

TEST(Why, PreemptionUnderWay) {
  Scenario s(kHalves + kUnpacedPreemption);
  s.add_nodes(1, gib(4));
  s.run("a", 4, gib(1));
  const auto b = s.run("b", 1, gib(2));
  s.wait(5s);
  EXPECT_TRUE(s.why(b).ends_with(
      "\npreempting: Preemption is making room for 1 container, by taking 2 "
      "others within 10.0 s "
      "(yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill)."));
}

TEST(Why, APreferredHostIsBusy) {
  Scenario s(kOneQueue);
  s.add_nodes(2, gib(1));
  EXPECT_TRUE(s.why(s.run("a", 2, gib(1), "ana", {.hosts = {"n0"}}))
                  .starts_with("locality_delay: It holds out 1.0 s more"));
}

TEST(Why, ThereIsAnAnswerEvenWhenNothingIsInTheWay) {
  Scenario s(kOneQueue);
  s.add_nodes(1, gib(1));
  const auto application = s.submit("a");
  s.ask(application, 1, gib(1));
  EXPECT_TRUE(s.why(application).starts_with("awaiting_turn: "));
  s.pass();
  EXPECT_EQ(s.why(application), "nothing_pending: It waits for nothing, and holds 1 container.");
  s.finish(application);
  EXPECT_TRUE(s.why(application).starts_with("not_scheduled: "));
}

}  // namespace
}  // namespace heddle
