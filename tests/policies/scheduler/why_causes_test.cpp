#include <gmock/gmock.h>

#include "tests/policies/scheduler/scenario.h"

// Which of several causes `why` names, and where it says that a value came from.
namespace heddle {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const std::string kFairOn = "yarn.scheduler.fair.preemption=true;";
const std::string kFairQueues = R"(<queue name="a"/><queue name="b"/>)";
const std::string kMinuteOfStarving =
    "<defaultFairSharePreemptionTimeout>60</defaultFairSharePreemptionTimeout>";

TEST(WhyMaximum, OfTheRootWhetherOneLeafFillsItOrTwo) {
  Scenario s("", R"(<queueMaxResourcesDefault>3072 mb, 9 vcores</queueMaxResourcesDefault>
      <queue name="a"><maxResources>7168 mb, 9 vcores</maxResources></queue><queue name="b"/>)");
  s.add_nodes(1, gib(8, 8));
  const auto a = s.run("a", 5, gib(1));
  const std::string cause = "queue_maximum: root may hold 3 GiB (<queueMaxResourcesDefault>) and ";
  EXPECT_EQ(s.why(a),
            cause + "holds 3 GiB; 2 containers of 1 GiB, 1 vcore wait, with 0 applications ahead.");
  EXPECT_THAT(s.why(s.run("b", 1, gib(1))),
              AllOf(StartsWith(cause), HasSubstr("preemption is off"), Not(HasSubstr("shrunk"))));
}

TEST(WhyMaximum, OfALeafAndOfItsParentAreBothGiven) {
  Scenario s(kHalves +
             "root.a.maximum-capacity=50; root.a.queues=x,y; root.a.x.capacity=50;"
             "root.a.y.capacity=50; root.a.x.maximum-capacity=50");
  s.add_nodes(1, gib(8));
  s.run("a.y", 2, gib(1));
  EXPECT_THAT(s.why(s.run("a.x", 3, gib(1))),
              AllOf(StartsWith("queue_maximum: root.a.x may hold 2 GiB"),
                    HasSubstr("\nqueue_maximum: root.a may hold 4 GiB")));
}

TEST(WhyMaximum, BelowOneContainerIsTheWholeAnswerEvenForAMaster) {
  Scenario s(kHalves + "root.a.maximum-capacity=50");
  s.add_nodes(1, gib(8));
  s.run("a", 1, gib(1), "ana", {.master = true});
  EXPECT_EQ(
      s.why(s.run("a", 1, gib(5), "bo", {.master = true})),
      "queue_maximum: root.a may hold 4 GiB (yarn.scheduler.capacity.root.a.maximum-capacity), "
      "which is less than one container; its master needs 5 GiB.");
}

TEST(WhyMaximum, CountsWhatLateNodesMayHold) {
  Scenario s(kHalves + "root.a.maximum-capacity=50");
  s.add_nodes(1, gib(4));
  s.add_nodes(1, gib(4), {.reported = false});
  const ApplicationId id{1, 9};
  s.scheduler.add_application(
      {.id = id, .queue = "root.a", .user = "ana", .recovered_attempt = true});
  s.ask(id, 1, gib(1));
  s.pass();
  EXPECT_THAT(s.why(id),
              AllOf(StartsWith("queue_maximum: root.a may hold 4 GiB"),
                    HasSubstr("holds 0 MiB, with 4 GiB more counted for nodes that have yet to "
                              "report after a restart (heddle.manager.recovery-wait-ms)")));
}

std::string why_the_second_waits(const std::string& settings, const std::string& allocations,
                                 const std::string& queue, bool master = false) {
  Scenario s(settings, allocations);
  s.add_nodes(2, gib(8, 8));
  s.run(queue, master ? 1 : 5, gib(1), "ana", {.master = master});
  return s.why(s.run(queue, 1, gib(2), "ana", {.master = master}));
}

TEST(WhyOrigin, ATemplate) {
  const std::string key = "root.b.auto-queue-creation-v2.leaf-template.";
  const std::string flexible =
      "root.queues=b; root.b.capacity=1w; root.b.auto-queue-creation-v2.enabled=true;";
  EXPECT_THAT(why_the_second_waits(flexible + key + "maximum-capacity=25", "", "b.ana"),
              HasSubstr("(yarn.scheduler.capacity." + key + "maximum-capacity)"));
  EXPECT_THAT(
      why_the_second_waits(kHalves + "root.b.auto-create-child-queue.enabled=true;"
                                     "root.b.leaf-queue-template.capacity=50",
                           "", "b.ana"),
      HasSubstr("(yarn.scheduler.capacity.root.b.leaf-queue-template.user-limit-factor 1 "));
  EXPECT_THAT(why_the_second_waits("", R"(<queue name="b" type="parent">
                  <maxChildResources>25%</maxChildResources></queue>)",
                                   "b.ana"),
              HasSubstr("root.b.ana may hold 4 GiB (<maxChildResources> of root.b)"));
}

TEST(WhyOrigin, ADefaultForEveryQueueOrUser) {
  EXPECT_THAT(why_the_second_waits(kOneQueue + ".user-limit-factor=0.25", "", "a"),
              HasSubstr("(yarn.scheduler.capacity.user-limit-factor 0.25 "));
  EXPECT_THAT(why_the_second_waits(kOneQueue + ".max-parallel-apps=1", "", "a"),
              HasSubstr("(yarn.scheduler.capacity.max-parallel-apps)"));
  EXPECT_THAT(why_the_second_waits(kOneQueue + ".user.max-parallel-apps=1", "", "a"),
              HasSubstr("(yarn.scheduler.capacity.user.max-parallel-apps)"));
  EXPECT_THAT(why_the_second_waits(kOneQueue + ".maximum-am-resource-percent=0.05", "", "a", true),
              HasSubstr("(yarn.scheduler.capacity.maximum-am-resource-percent 0.05 "));
  EXPECT_THAT(why_the_second_waits("", "<queueMaxAppsDefault>1</queueMaxAppsDefault>", "a"),
              HasSubstr("(<queueMaxAppsDefault>)"));
  EXPECT_THAT(why_the_second_waits("", "<userMaxAppsDefault>1</userMaxAppsDefault>", "a"),
              HasSubstr("(<userMaxAppsDefault>)"));
  EXPECT_THAT(
      why_the_second_waits("", "<queueMaxAMShareDefault>0.1</queueMaxAMShareDefault>" + kFairQueues,
                           "a", true),
      HasSubstr("(<queueMaxAMShareDefault> 0.1 of its fair share, 16 GiB)"));
}

TEST(WhyOrigin, AUsersWeightOnAParent) {
  EXPECT_THAT(why_the_second_waits(kOneQueue + "root.user-settings.ana.weight=0.25", "", "a"),
              HasSubstr("yarn.scheduler.capacity.root.user-settings.ana.weight 0.25)"));
}

TEST(WhyMaster, ALimitOfTheWholeIsNotBlamedWhenTheClusterIsFull) {
  Scenario s(kHalves + ".maximum-am-resource-percent=1");
  s.add_nodes(2, gib(4));
  s.run("a", 1, gib(2), "ana", {.master = true});
  s.run("a", 1, gib(2), "bo", {.master = true});
  s.run("b", 4, gib(1));
  EXPECT_THAT(s.why(s.run("a", 1, gib(1), "cy", {.master = true})),
              AllOf(StartsWith("cluster_full: "), Not(HasSubstr("am-resource-percent"))));
}

TEST(WhyMaster, RoomThatIsKeptForTasksIsNamedWithNoQueueFile) {
  Scenario s("");
  s.add_nodes(1, gib(4, 4));
  const auto first = s.run("default", 1, gib(2), "ana", {.master = true});
  const auto second = s.run("default", 1, gib(1), "bo", {.master = true});
  EXPECT_EQ(s.why(second),
            "master_limit: All masters in the cluster may hold 2 GiB, 2 vcores, so that tasks have "
            "room, and they hold 2 GiB, 1 vcore; its master needs 1 GiB, 1 vcore, with 0 "
            "applications ahead. One more joins them each minute while no task needs the room, the "
            "next in 60.0 s. To start sooner it needs an application to end, or more nodes, or a "
            "queue file with a share for masters near 1 (maximum-am-resource-percent).");
  s.ask(first, 9, gib(1));
  s.pass();
  EXPECT_THAT(s.why(second), HasSubstr("ahead. It needs an application to end, or more nodes, or"));
}

TEST(WhyMaster, RoomForTasksDecidesInAFullClusterThoughAnAutomaticQueuesShareIsAll) {
  Scenario s("root.queues=a; root.a.capacity=1w; root.auto-queue-creation-v2.enabled=true");
  s.add_nodes(1, gib(4));
  const auto first = s.run("q", 1, gib(2), "ana", {.master = true});
  s.ask(first, 9, gib(1));
  EXPECT_THAT(s.why(s.run("q", 1, gib(1), "bo", {.master = true})),
              StartsWith("master_limit: All masters in the cluster may hold 2 GiB"));
}

TEST(WhyMaster, TheLastNodeWithNoMasterIsLeftToTasks) {
  Scenario s("");
  s.add_nodes(2, gib(4, 4));
  s.run("default", 1, gib(1, 1), "ana", {.master = true});
  s.run("default", 3, gib(1), "ana", {.hosts = {"n0"}, .strict_locality = true});
  EXPECT_THAT(s.why(s.run("default", 1, gib(1), "bo", {.master = true})),
              StartsWith("master_limit: n1:1 has room, but masters keep off it"));
}

TEST(WhyMaster, MastersOnEveryNodeAreNamedWhereATaskCannotFitBesideThem) {
  Scenario s("");
  s.add_nodes(1, gib(4, 4));
  const auto job = s.run("default", 1, gib(1), "ana", {.master = true});
  s.run("default", 3, gib(1), "bo");
  Ask tasks = s.ask(job, 1, gib(3));
  s.pass();
  EXPECT_THAT(s.why(job), Not(HasSubstr("Masters leave")));
  tasks.count = 0;
  s.scheduler.set_ask(job, tasks, s.now);
  s.ask(job, 1, gib(4));
  s.pass();
  EXPECT_THAT(s.why(job), HasSubstr("Masters leave too little of each node"));
}

// The cluster is 10 GiB, and root.a holds it all when root.b asks for one container.
std::string why_b_waits(const std::string& settings, const std::string& allocations = "",
                        const Resources& held_size = gib(1)) {
  Scenario s(settings, allocations);
  s.add_nodes(1, gib(10, 10));
  s.run("a", 10, held_size);
  const auto b = s.run("b", 1, gib(1));
  s.wait(10s);
  return s.scheduler.why(b, s.now).front().message;
}

TEST(WhyPreemption, IsOff) {
  EXPECT_THAT(
      why_b_waits("", kFairQueues),
      EndsWith("below its fair share, but preemption is off (yarn.scheduler.fair.preemption, "
               "with a <defaultFairSharePreemptionTimeout>)."));
  EXPECT_THAT(why_b_waits(kHalves + kPreemption + kPreemptionKey + "observe_only=true"),
              EndsWith("preemption is off (" + kPreemptionKey + "observe_only)."));
}

TEST(WhyPreemption, HasNoTimeoutOrWaitsForIt) {
  EXPECT_THAT(why_b_waits(kFairOn, kFairQueues),
              EndsWith("needs a timeout, and it has none (<defaultFairSharePreemptionTimeout>)."));
  EXPECT_THAT(
      why_b_waits(kFairOn, kMinuteOfStarving + kFairQueues),
      EndsWith("Preemption waits 50.0 s more for root.b to have starved below its fair share "
               "(<defaultFairSharePreemptionTimeout>)."));
}

TEST(WhyPreemption, TheOtherQueueIsProtected) {
  EXPECT_THAT(why_b_waits(kHalves + kPreemption + "root.disable_preemption=true"),
              EndsWith("root.a holds 10 GiB against a guarantee of 5 GiB, but is protected from "
                       "preemption (yarn.scheduler.capacity.root.disable_preemption)."));
  EXPECT_THAT(why_b_waits(kFairOn, R"(
                  <queue name="a"><allowPreemptionFrom>false</allowPreemptionFrom></queue>
                  <queue name="b"><fairSharePreemptionTimeout>1</fairSharePreemptionTimeout></queue>)"),
              EndsWith("(<allowPreemptionFrom> of root.a)."));
}

TEST(WhyPreemption, TheOtherQueueIsTooLittleAboveItsGuarantee) {
  const std::string queues = kHalves + kPreemption + "root.a.capacity=95; root.b.capacity=5;";
  EXPECT_THAT(why_b_waits(queues), EndsWith("max_ignored_over_capacity 0.1)."));
  EXPECT_THAT(
      why_b_waits(queues + kPreemptionKey + "max_ignored_over_capacity=0"),
      EndsWith(
          "root.b holds 0 MiB against a guarantee of 512 MiB, too little for one more container "
          "(yarn.scheduler.capacity.root.b.capacity)."));
  EXPECT_THAT(why_b_waits(kHalves + kPreemption, "", gib(10)),
              HasSubstr("and leave the other queues their shares: root.a holds 10 GiB against"));
}

TEST(WhyPreemption, ThePolicyDoesNotShareOutWhatIsLacking) {
  EXPECT_THAT(
      why_b_waits(kFairOn,
                  "<defaultFairSharePreemptionTimeout>1</defaultFairSharePreemptionTimeout>",
                  gib(1, 5)),
      EndsWith("not vcores, unless the policy is drf (<defaultQueueSchedulingPolicy>)."));
}

TEST(WhyPreemption, ItsPaceIsNone) {
  EXPECT_THAT(why_b_waits(kHalves + kPreemption + kPreemptionKey + "natural_termination_factor=0"),
              EndsWith("natural_termination_factor is 0."));
}

TEST(WhyPreemption, TheClusterIsNotBusyEnough) {
  EXPECT_THAT(
      why_b_waits(kFairOn + "yarn.scheduler.fair.preemption.cluster-utilization-threshold=1",
                  "<defaultFairSharePreemptionTimeout>1</defaultFairSharePreemptionTimeout>"),
      EndsWith("(yarn.scheduler.fair.preemption.cluster-utilization-threshold)."));
}

TEST(WhyPreemption, NodesHaveYetToReportAndThenTheRoundIsStillToCome) {
  Scenario s(kHalves + kPreemption);
  s.scheduler.set_recovering(true);
  s.add_nodes(1, gib(4));
  s.run("a", 4, gib(1));
  const auto b = s.run("b", 1, gib(1));
  EXPECT_THAT(s.why(b), EndsWith("after a restart (heddle.manager.recovery-wait-ms)."));
  s.scheduler.set_recovering(false);
  EXPECT_THAT(s.why(b), HasSubstr("Preemption can make room for it"));
}

TEST(WhyPreemption, WithinAQueueIsOff) {
  Scenario s(kOneQueue + kPreemption);
  s.add_nodes(1, gib(4));
  s.run("a", 4, gib(1));
  EXPECT_THAT(s.why(s.run("a", 1, gib(1), "bo")),
              EndsWith("Within its queue, preemption is off (" + kPreemptionKey +
                       "intra-queue-preemption.enabled)."));
}

TEST(WhyPreemption, WithNoQueueFileNoQueuesKeyIsNamed) {
  Scenario s("");
  s.add_nodes(1, gib(4));
  EXPECT_THAT(s.why(s.run("default", 5, gib(1))),
              AllOf(HasSubstr("With no queue file"), Not(HasSubstr("yarn."))));
}

TEST(WhyNode, RoomThatIsAvoidedOrBlacklistedIsNamed) {
  Scenario s(kOneQueue);
  s.add_nodes(2, gib(1));
  const auto retry = s.run("a", 2, gib(1), "ana", {.avoided_nodes = {"n1:1"}});
  EXPECT_THAT(s.why(retry),
              StartsWith("node_avoided: n1:1 has room, but it keeps off nodes where"));
  const auto picky = s.submit("a");
  s.scheduler.set_blacklist(picky, {"n1"});
  s.ask(picky, 1, gib(1));
  s.pass();
  EXPECT_THAT(s.why(picky), HasSubstr("n1:1 has room, but is on the application's blacklist"));
}

TEST(WhyNode, ItWouldFitIfItWereNotRoundedUp) {
  Scenario s(kOneQueue);
  s.add_nodes(1, {{1800, 1}});
  EXPECT_THAT(s.why(s.run("a", 1, gib(2), "ana", {.unrounded = {.memory_mb = 1536}})),
              HasSubstr("were rounded up (yarn.scheduler.minimum-allocation-mb)"));
}

}  // namespace
}  // namespace heddle
