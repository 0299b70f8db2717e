#include "tests/policies/scheduler/scenario.h"

namespace heddle {
namespace {

const std::string kOnlyC = "root.queues=c; root.c.capacity=100;";
const std::string kNested =
    "root.queues=p,c; root.p.capacity=25; root.c.capacity=75; root.p.maximum-capacity=50;"
    "root.p.queues=a,b; root.p.a.capacity=50; root.p.b.capacity=50;"
    "root.p.a.user-limit-factor=-1; root.p.b.user-limit-factor=-1;";

void reload_and_pass(Scenario& s, std::string_view settings, std::string_view allocations = "") {
  s.reload(settings, allocations);
  s.pass();
}

TEST(RemovedQueues, TheMaximumStaysThroughReloadsAndFollowsTheClustersSize) {
  Scenario s(kHalves + "root.a.maximum-capacity=50");
  s.add_nodes(2, gib(4));
  const auto job = s.run("a", 99, gib(1));
  reload_and_pass(s, kOnlyC);
  reload_and_pass(s, kOnlyC);
  EXPECT_EQ(s.held(job), 4);
  EXPECT_EQ(s.figures("a").partitions[0].minimum, Resources{});
  s.add_nodes(1, gib(4));
  s.complete(job);
  EXPECT_EQ(s.held(job), 6);
  reload_and_pass(s, kHalves);
  EXPECT_EQ(s.held(job), 12);
}

TEST(RemovedQueues, SoDoTheLimitsOnUsersMastersAndRunningApplications) {
  Scenario s("root.queues=a,b; root.a.capacity=25; root.b.capacity=75; root.a.max-parallel-apps=3");
  s.add_nodes(4, gib(10));
  const auto tasks = s.run("a", 99, gib(1), "bo");
  s.run("a", 1, gib(1), "ana", {.master = true});
  const auto second_master = s.run("a", 1, gib(1), "ana", {.master = true});
  const auto fourth = s.run("a", 1, gib(1), "cy");
  reload_and_pass(s, kOnlyC);
  reload_and_pass(s, kOnlyC);
  EXPECT_EQ(s.held(tasks), 11);
  EXPECT_EQ(s.held(second_master), 0);
  EXPECT_EQ(s.held(fourth), 0);
}

TEST(RemovedQueues, ARemovedParentStillBoundsItsLeavesAndGoesWithTheLast) {
  Scenario s(kNested);
  s.add_nodes(2, gib(4));
  const auto first = s.run("p.a", 3, gib(1));
  const auto second = s.run("p.b", 99, gib(1));
  reload_and_pass(s, kOnlyC);
  EXPECT_EQ(s.held(second), 1);
  s.finish(first);
  EXPECT_EQ(s.held(second), 4);
  s.finish(second);
  EXPECT_EQ(s.scheduler.take_queue_changes(false).removed,
            (std::vector<std::string>{"root.p", "root.p.a", "root.p.b"}));
}

TEST(RemovedQueues, SoDoesAParentThatBecameALeaf) {
  Scenario s(kNested);
  s.add_nodes(2, gib(4));
  const auto job = s.run("p.a", 99, gib(1));
  for (int reloads = 0; reloads < 2; ++reloads) {
    reload_and_pass(s, "root.queues=p; root.p.capacity=100");
    EXPECT_EQ(s.held(job), 4);
  }
}

TEST(RemovedQueues, ALeafThatBecameAParentKeepsItsOwnMaximum) {
  Scenario s(
      "root.queues=p,c; root.p.capacity=25; root.c.capacity=75;"
      "root.p.maximum-capacity=25; root.p.user-limit-factor=-1");
  s.add_nodes(2, gib(4));
  const auto job = s.run("p", 99, gib(1));
  for (const std::string& settings : {kNested, kNested, kOnlyC}) {
    reload_and_pass(s, settings);
    s.complete(job);
    EXPECT_EQ(s.held(job), 2);
  }
}

TEST(RemovedQueues, ItKeepsItsMaximumUnderALabelAndGainsNoOtherLabel) {
  Scenario s(kHalves + R"(root.a.accessible-node-labels=gpu; root.b.accessible-node-labels=gpu;
      root.a.accessible-node-labels.gpu.capacity=25; root.b.accessible-node-labels.gpu.capacity=75;
      root.a.accessible-node-labels.gpu.maximum-capacity=25)");
  s.add_nodes(1, gib(8), {.label = "gpu"});
  s.add_nodes(1, gib(8), {.label = "ssd"});
  const auto job = s.run("a", 99, gib(1), "ana", {.label = "gpu"});
  s.ask(job, 1, gib(1), {.label = "ssd"});
  reload_and_pass(s, kOnlyC);
  EXPECT_EQ(s.hosts_of(job), "n0 n0");
}

TEST(RemovedQueues, ADynamicOneKeepsWhatItsTemplateGaveIt) {
  Scenario s(
      "root.queues=c; root.c.capacity=1w; root.auto-queue-creation-v2.enabled=true;"
      "root.auto-queue-creation-v2.template.maximum-capacity=25");
  s.add_nodes(2, gib(4));
  const auto job = s.run("ana", 99, gib(1));
  reload_and_pass(s, kOnlyC);
  EXPECT_EQ(s.held(job), 2);
}

TEST(RemovedQueues, OneThatCanBeCreatedAutomaticallyKeepsItsLimitsUntilASubmissionDoesThat) {
  Scenario s("", R"(<queue name="p" type="parent"><maxResources>2048 mb, 8 vcores</maxResources>
                    </queue>)");
  s.add_nodes(2, gib(4, 4));
  const auto job = s.run("p.a", 99, gib(1));
  reload_and_pass(s, "", R"(<queue name="c"/>)");
  EXPECT_EQ(s.held(job), 2);
  s.run("p.a", 0, gib(1));
  EXPECT_EQ(s.figures("p.a").state, QueueState::running);
  EXPECT_EQ(s.held(job), 8);
}

TEST(RemovedQueues, AfterARestartItHoldsNoMoreThanItWasFoundWith) {
  Scenario s(kOnlyC);
  s.add_nodes(2, gib(4));
  const auto job = s.submit("gone");
  for (const uint64_t id : {1, 2, 3}) {
    s.scheduler.restore({.id = {id}, .application = job, .spec = spec_of(gib(1))});
  }
  s.ask(job, 99, gib(1));
  s.complete(job, 3);
  EXPECT_EQ(s.held(job), 3);
  reload_and_pass(s, kOnlyC);
  s.complete(job, 3);
  EXPECT_EQ(s.held(job), 3);
}

TEST(RemovedQueues, AfterARestartAMasterStartsBesideTheContainersThatItInherits) {
  Scenario s(kOnlyC);
  s.add_nodes(2, gib(4));
  const auto job = s.submit("gone");
  s.scheduler.restore({.id = {1}, .application = job, .spec = spec_of(gib(1))});
  s.ask(job, 1, gib(1), {.master = true});
  s.pass();
  EXPECT_EQ(s.held(job), 2);
}

TEST(RemovedQueues, AndSoDoesOneThatIsMovedThereWithThem) {
  Scenario s(kOnlyC);
  s.add_nodes(2, gib(4));
  const auto job = s.run("c", 8, gib(1));
  s.ask(job, 1, gib(1), {.master = true});
  s.scheduler.move_application(job, "root.gone");
  s.complete(job);
  EXPECT_EQ(s.held(job), 8);
}

TEST(RemovedQueues, OneThatWasFoundEmptyDrainsByOneMasterAndOneTaskAtATime) {
  Scenario s(kOnlyC);
  s.add_nodes(4, gib(4));
  const auto first = s.run("gone", 1, gib(1), "ana", {.master = true});
  const auto second = s.run("gone", 1, gib(1), "ana", {.master = true});
  s.ask(first, 9, gib(3));
  s.wait(1h);
  EXPECT_EQ(s.held(first), 2);
  EXPECT_EQ(s.held(second), 0);
  s.finish(first);
  EXPECT_EQ(s.held(second), 1);
}

}  // namespace
}  // namespace heddle
