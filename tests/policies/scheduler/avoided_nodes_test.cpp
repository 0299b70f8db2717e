#include "tests/policies/scheduler/scenario.h"

namespace heddle {
namespace {

const Ask kOffN0{.avoided_nodes = {"n0:1"}};
const Ask kOnlyN1{.hosts = {"n1"}, .strict_locality = true};

TEST(AvoidedNodes, AnAskWaitsForAFullNodeRatherThanUseOne) {
  Scenario s(kOneQueue);
  s.add_nodes(2, gib(2));
  const auto other = s.run("a", 1, gib(2), "bo", kOnlyN1);
  const auto job = s.run("a", 3, gib(1), "ana", kOffN0);
  EXPECT_EQ(s.held(job), 0);
  s.finish(other);
  EXPECT_EQ(s.hosts_of(job), "n1 n1");
}

TEST(AvoidedNodes, TheLeastShunnedIsUsedIfNoOtherCouldTakeIt) {
  Scenario s(kOneQueue + kGpuLabel);
  s.add_nodes(3, gib(2));
  s.add_nodes(1, gib(1));
  s.add_nodes(1, gib(2), {.label = "gpu"});
  s.add_nodes(1, gib(2), {.takes_work = false});
  const auto job = s.submit("a");
  s.scheduler.set_blacklist(job, {"n0"});
  s.ask(job, 3, gib(2), {.avoided_nodes = {"n2:1", "n1:1", "n0:1", "gone:1"}});
  s.pass();
  EXPECT_EQ(s.hosts_of(job), "n1");
}

TEST(AvoidedNodes, NodesThatComeAndGoChangeWhatItCanDoWithout) {
  Scenario s(kOneQueue);
  s.add_nodes(1, gib(1));
  const auto job = s.run("a", 9, gib(1), "ana", kOffN0);
  EXPECT_EQ(s.hosts_of(job), "n0");
  s.add_nodes(1, gib(1));
  s.complete(job);
  EXPECT_EQ(s.hosts_of(job), "n1");
  s.nodes[1].takes_work = false;
  s.scheduler.set_node(s.nodes[1]);
  s.pass();
  EXPECT_EQ(s.hosts_of(job), "n1 n0");
}

TEST(AvoidedNodes, TheListMayChange) {
  Scenario s(kOneQueue);
  s.add_nodes(2, gib(1));
  s.run("a", 1, gib(1), "bo", kOnlyN1);
  const auto job = s.submit("a");
  Ask ask = s.ask(job, 1, gib(1), kOffN0);
  s.pass();
  ask.avoided_nodes = {"n1:1"};
  s.scheduler.set_ask(job, ask, s.now);
  s.pass();
  EXPECT_EQ(s.hosts_of(job), "n0");
  EXPECT_FALSE(s.next_pass);
}

TEST(AvoidedNodes, NothingIsPreemptedThere) {
  Scenario s(kHalves + kUnpacedPreemption);
  s.add_nodes(2, gib(2));
  s.run("b", 4, gib(1));
  const auto job = s.run("a", 2, gib(1), "ana", kOffN0);
  s.wait(1min);
  EXPECT_EQ(s.hosts_of(job), "n1 n1");
}

TEST(AvoidedNodes, OneContainerFallsBackAfterEachTenMinutesWithoutAGrant) {
  Scenario s(kOneQueue);
  s.add_nodes(2, gib(2));
  s.run("a", 1, gib(2), "bo", kOnlyN1);
  const auto job = s.run("a", 2, gib(1), "ana", kOffN0);
  s.wait(599s);
  EXPECT_EQ(s.held(job), 0);
  s.wait(1s);
  EXPECT_EQ(s.hosts_of(job), "n0");
  s.wait(10min);
  EXPECT_EQ(s.hosts_of(job), "n0 n0");
}

TEST(AvoidedNodes, ItWaitsForItsOwnTasksToMakeRoom) {
  Scenario s(kOneQueue);
  s.add_nodes(2, gib(1));
  const auto job = s.run("a", 2, gib(1), "ana", kOffN0);
  s.wait(5h);
  EXPECT_EQ(s.held(job), 1);
  s.complete(job);
  EXPECT_EQ(s.hosts_of(job), "n1");
}

TEST(AvoidedNodes, AfterALongWaitAtALimitItStillPrefersTheOthers) {
  Scenario s(kHalves + "root.a.maximum-capacity=50; heddle.placement.node-choice=pack");
  s.add_nodes(2, gib(1));
  const auto other = s.run("a", 1, gib(1));
  const auto job = s.run("a", 1, gib(1), "ana", kOffN0);
  s.wait(20min);
  s.finish(other);
  EXPECT_EQ(s.hosts_of(job), "n1");
}

}  // namespace
}  // namespace heddle
