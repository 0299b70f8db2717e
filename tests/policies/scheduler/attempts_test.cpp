#include "tests/policies/scheduler/scenario.h"

namespace heddle {
namespace {

const Ask kMasterAsk{.master = true};

TEST(AskIds, ARetiredOneKeepsItsContainersAndComesBackAsNew) {
  Scenario s(kOneQueue);
  s.add_nodes(1, gib(8));
  const auto application = s.submit("a");
  Ask ask = s.ask(application, 3, gib(3));
  s.pass();
  s.scheduler.retire_ask(application, ask.id);
  EXPECT_EQ(s.figures("a").partitions[0].pending_containers, 0);
  ask.size = gib(1);
  ask.count = 1;
  s.scheduler.set_ask(application, ask, s.now);
  s.pass();
  EXPECT_EQ(s.figures("a").partitions[0].used, gib(7, 3));
}

TEST(AskIds, AfterAResetEachMayComeBackWithAnotherSize) {
  Scenario s(kOneQueue + kGpuLabel);
  s.add_nodes(1, gib(2));
  s.add_nodes(1, gib(8), {.label = "gpu"});
  const auto application = s.submit("a");
  const AskId id = s.ask(application, 9, gib(1)).id;
  s.pass();
  s.scheduler.reset_asks(application);
  s.scheduler.set_ask(
      application,
      {.id = id, .size = gib(3), .label = "gpu", .count = 1, .priority = 7, .master = true}, s.now);
  const Container master = s.scheduler.find(s.pass().grants.at(0).id).value();
  EXPECT_EQ(std::tuple(master.size(), master.label(), master.priority(), master.master()),
            std::tuple(gib(3), "gpu", 7, true));
  EXPECT_EQ(s.figures("a").partitions[0].pending_containers, 0);
}

TEST(Attempts, ALaterMasterKeepsItsPlaceInLineAndItsTurnAtTheRunningLimit) {
  Scenario s(kOneQueue + "root.a.max-parallel-apps=2");
  s.add_nodes(1, gib(10));
  const auto first = s.submit("a");
  const Ask master = s.ask(first, 1, gib(1), kMasterAsk);
  s.pass();
  s.ask(first, 3, gib(1));
  const auto second = s.run("a", 1, gib(1), "ana", kMasterAsk);
  const auto third = s.run("a", 1, gib(1));
  for (int attempt = 2; attempt <= 4; ++attempt) {
    const auto containers = s.scheduler.containers_of(first);
    s.scheduler.release(std::ranges::find(containers, true, &Container::master)->id);
    s.scheduler.reset_asks(first);
    s.scheduler.set_ask(first, master, s.now);
    s.pass();
    EXPECT_EQ(s.held(first), 4);
    EXPECT_EQ(s.held(second) + s.held(third), 0);
    EXPECT_EQ(s.figures("a").partitions[0].masters, gib(1));
  }
}

TEST(Attempts, ALaterMasterWaitsAtTheLimitIfAnotherHasTakenItsShare) {
  Scenario s(kOneQueue);
  s.add_nodes(1, gib(10));
  const auto first = s.run("a", 1, gib(1), "ana", kMasterAsk);
  s.ask(first, 3, gib(1));
  const auto second = s.run("a", 1, gib(1), "ana", kMasterAsk);
  s.complete(first);
  s.ask(first, 1, gib(1), kMasterAsk);
  s.pass();
  EXPECT_EQ(s.held(first), 3);
  EXPECT_TRUE(s.why(first).starts_with("master_limit"));
  s.finish(second);
  EXPECT_EQ(s.held(first), 4);
}

TEST(Attempts, ALaterMasterIsTakenLastThoughItIsTheYoungest) {
  Scenario s(kHalves + kUnpacedPreemption);
  s.add_nodes(1, gib(4));
  const auto a = s.run("a", 1, gib(1), "ana", kMasterAsk);
  s.ask(a, 3, gib(1));
  s.wait(1min);
  s.complete(a);
  s.ask(a, 1, gib(1), kMasterAsk);
  s.pass();
  const auto b = s.run("b", 2, gib(1));
  s.wait(1min);
  EXPECT_EQ(s.held(b), 2);
  EXPECT_EQ(s.figures("a").partitions[0].masters, gib(1));
}

TEST(Attempts, AnUnmanagedMasterCountsAsRunningAndUsesNoneOfTheMasterLimit) {
  Scenario s(kOneQueue + "root.a.max-parallel-apps=2");
  s.add_nodes(1, gib(10));
  const auto unmanaged = s.submit("a");
  EXPECT_EQ(s.held(s.run("a", 1, gib(1), "ana", kMasterAsk)), 1);
  EXPECT_EQ(s.scheduler.view(unmanaged)->headroom[kMemory], 9 * 1024);
  EXPECT_TRUE(s.why(s.run("a", 1, gib(1))).starts_with("application_limit"));
  s.ask(unmanaged, 2, gib(1));
  s.pass();
  EXPECT_EQ(s.held(unmanaged), 2);
}

TEST(Attempts, ALeafsMasterLimitIsReportedAgainWhenAnotherQueueLowersIt) {
  Scenario s(kHalves);
  s.add_nodes(1, gib(100));
  EXPECT_EQ(s.figures("a").partitions[0].master_limit.value()[kMemory], 10 * 1024);
  s.run("b", 1, gib(30));
  const QueueChanges changes = s.scheduler.take_queue_changes(false);
  EXPECT_EQ(changes.changed.at(0).partitions[0].master_limit, std::nullopt);
  EXPECT_EQ(changes.changed.at(1).partitions[0].master_limit.value()[kMemory], 7 * 1024);
}

}  // namespace
}  // namespace heddle
