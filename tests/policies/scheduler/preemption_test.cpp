
#include "tests/policies/scheduler/scenario.h"

namespace heddle {
namespace {

using Step = Preemption::Step;

const std::string kFortyFortyTwenty =
    "root.queues=a,b,c; root.a.capacity=40; root.b.capacity=40; root.c.capacity=20;"
    "root.a.user-limit-factor=-1; root.b.user-limit-factor=-1; root.c.user-limit-factor=-1;";
const std::string kWithinQueues = kPreemptionKey + "intra-queue-preemption.enabled=true;" +
                                  kPreemptionKey + "intra-queue-preemption.max-allowable-limit=1;";
const std::string kFairPreemption = "yarn.scheduler.fair.preemption=true;";

TEST(Preemption, AnArrivingQueueHasItsGuaranteeAfterTheGracePeriod) {
  Scenario s(kHalves + kUnpacedPreemption);
  s.add_nodes(2, gib(4));
  const auto a = s.run("a", 8, gib(1));
  const auto b = s.run("b", 8, gib(1));
  s.wait(15s - 1ms);
  EXPECT_EQ(s.count(Step::warned), 4);
  EXPECT_EQ(s.held(a), 8);
  s.wait(1ms);
  EXPECT_EQ(s.held(b), 4);
  s.wait(1h);
  EXPECT_EQ(s.count(Step::taken), 4);
  EXPECT_FALSE(s.next_pass);
  const Preemption& last = s.preemptions.back();
  EXPECT_EQ(last.beneficiary, b);
  EXPECT_EQ(last.reason, "queue_guarantee");
  EXPECT_EQ(last.explanation,
            "application_1_0002 needs the room for a container of 1 GiB (queue_guarantee): "
            "root.b holds 0 MiB against "
            "a guarantee of 4 GiB, while root.a holds 8 GiB against a guarantee of 4 GiB.");
}

// Ideal shares are 10, 60 and 30.
TEST(Preemption, TheQueueFurthestAboveItsIdealShareLoses) {
  Scenario s(kFortyFortyTwenty + kUnpacedPreemption);
  s.add_nodes(10, gib(10));
  const auto b = s.run("b", 60, gib(1));
  const auto c = s.run("c", 40, gib(1));
  s.run("a", 10, gib(1));
  s.wait(1min);
  EXPECT_EQ(s.held(b), 60);
  EXPECT_EQ(s.held(c), 30);
}

TEST(Preemption, DefaultFactorsTakeAFifthOfTheExcessAtATime) {
  Scenario s(kFortyFortyTwenty + kPreemption);
  s.add_nodes(10, gib(10));
  s.run("b", 60, gib(1));
  s.run("c", 40, gib(1));
  const auto a = s.run("a", 10, gib(1));
  s.wait(14s);
  EXPECT_EQ(s.count(Step::warned), 2);
  s.wait(10min);
  EXPECT_EQ(s.held(a), 10);
}

TEST(Preemption, QueuesJustAboveTheirGuaranteesAreLeftAlone) {
  Scenario s(kFortyFortyTwenty + kUnpacedPreemption);
  s.add_nodes(10, gib(10));
  s.run("b", 43, gib(1));
  s.run("c", 21, gib(1));
  s.run("a", 49, gib(1));
  s.wait(1min);
  EXPECT_TRUE(s.preemptions.empty());
}

TEST(Preemption, BorrowedCapacityIsRebalancedByGuarantees) {
  Scenario s(kFortyFortyTwenty + kUnpacedPreemption);
  s.add_nodes(6, gib(10));
  const auto c = s.run("c", 60, gib(1));
  const auto a = s.run("a", 60, gib(1));
  s.wait(1min);
  EXPECT_EQ(s.held(a), 40);
  EXPECT_EQ(s.held(c), 20);
  EXPECT_EQ(std::ranges::count(s.preemptions, "queue_balance", &Preemption::reason), 2 * 16);
}

TEST(Preemption, EachExplanationGivesItsReasonAndTheIdealSharesThatDecidedIt) {
  Scenario s(kFortyFortyTwenty + kUnpacedPreemption);
  s.add_nodes(6, gib(10));
  s.run("c", 60, gib(1));
  s.run("a", 60, gib(1));
  s.wait(1min);
  ASSERT_GT(std::ranges::count(s.preemptions, "queue_balance", &Preemption::reason), 0);
  for (const Preemption& preemption : s.preemptions) {
    const std::string& text = preemption.explanation;
    EXPECT_NE(text.find("(" + preemption.reason + ")"), std::string::npos) << text;
    EXPECT_EQ(text.ends_with(". Ideal shares: 40 GiB for root.a; 20 GiB for root.c."),
              preemption.reason == "queue_balance")
        << text;
  }
}

// The cheapest victim leaves 8 GiB, of which a guarantee of 4.5 GiB cannot spare 4 more.
TEST(Preemption, ALargeVictimIsTakenWhereStartingWithTheCheapestLeadsNowhere) {
  Scenario s(kHalves + kUnpacedPreemption);
  s.add_nodes(1, gib(9));
  const auto large = s.run("a", 2, gib(4));
  s.wait(1min);
  const auto small = s.run("a", 1, gib(1));
  const auto b = s.run("b", 1, gib(4));
  s.wait(18s);
  EXPECT_EQ(s.held(b), 1);
  EXPECT_EQ(s.held(large), 1);
  EXPECT_EQ(s.held(small), 1);
}

TEST(Preemption, ALargeAsksVictimsAreAllOnOneNodeAndTheirRoomIsHeldForIt) {
  Scenario s(kHalves + kUnpacedPreemption);
  s.add_nodes(4, gib(4));
  const auto a = s.run("a", 100, gib(1));
  const auto b = s.run("b", 1, gib(4));
  s.wait(1min);
  EXPECT_EQ(s.held(b), 1);
  EXPECT_EQ(s.held(a), 12);
  EXPECT_EQ(s.count(Step::warned), 4);
}

TEST(Preemption, OneLargeVictimServesManySmallAsks) {
  Scenario s(kHalves + kUnpacedPreemption);
  s.add_nodes(4, gib(4));
  s.run("a", 4, gib(4));
  const auto b = s.run("b", 4, gib(1));
  s.wait(15s);
  EXPECT_EQ(s.held(b), 4);
  EXPECT_EQ(s.count(Step::warned), 1);
}

TEST(Preemption, NothingIsTakenForAnAskThatStillWouldNotFit) {
  Scenario s(kHalves + kUnpacedPreemption);
  s.add_nodes(4, gib(4));
  s.run("a", 16, gib(1));
  s.run("b", 1, gib(5));
  const auto shunning = s.submit("b");
  s.scheduler.set_blacklist(shunning, {"n0", "n1", "n2", "n3"});
  s.ask(shunning, 1, gib(1));
  s.wait(1min);
  EXPECT_TRUE(s.preemptions.empty());
}

// The cheapest victim is the newest, on n1. After a long wait the ask would take that node too.
TEST(Preemption, NothingIsTakenOnAnAvoidedNodeWhileAnotherWouldServe) {
  for (const Duration waited : {0min, 60min}) {
    Scenario s(kHalves);
    s.add_nodes(2, gib(1));
    s.run("a", 1, gib(1));
    s.wait(1min);
    s.run("a", 1, gib(1));
    const auto retry = s.run("b", 1, gib(1), "ana", {.avoided_nodes = {"n1:1"}});
    s.wait(waited);
    s.reload(kHalves + kUnpacedPreemption);
    s.wait(1min);
    EXPECT_EQ(s.hosts_of(retry), "n0");
  }
}

TEST(Preemption, AContainerIsNotTakenIfThatLeavesItsQueueBelowItsGuarantee) {
  Scenario s(kHalves + kUnpacedPreemption);
  s.add_nodes(1, gib(8));
  s.run("a", 1, gib(8));
  s.run("b", 1, gib(1));
  s.wait(1min);
  EXPECT_TRUE(s.preemptions.empty());
}

TEST(Preemption, AProtectedQueueLosesNothing) {
  Scenario s(kHalves + kUnpacedPreemption + "root.a.disable_preemption=true");
  s.add_nodes(1, gib(8));
  s.run("a", 8, gib(1));
  s.run("b", 4, gib(1));
  s.wait(1min);
  EXPECT_TRUE(s.preemptions.empty());
}

TEST(Preemption, VictimsGoByLowPriorityThenLeastWorkAndMastersLast) {
  Scenario s("root.queues=a,b; root.a.capacity=0; root.b.capacity=100;" + kUnpacedPreemption);
  s.add_nodes(1, gib(4));
  std::vector<ContainerId> ids;
  const auto start = [&](int32_t priority, bool master) {
    s.ask(s.submit("a", "ana", priority), 1, gib(1), {.master = master});
    ids.push_back(s.pass().grants.at(0).id);
    s.wait(1min);
  };
  start(0, false);
  start(0, false);
  start(5, false);
  start(0, true);
  s.run("b", 4, gib(1));
  s.wait(1s);
  std::vector<ContainerId> victims;
  for (const Preemption& preemption : s.preemptions) victims.push_back(preemption.victim);
  EXPECT_EQ(victims, (std::vector{ids[1], ids[0], ids[2], ids[3]}));
}

TEST(Preemption, AVictimIsSparedWhenTheAskIsWithdrawnOrServedElsewhere) {
  Scenario s(kHalves + kUnpacedPreemption);
  s.add_nodes(1, gib(8));
  const auto a = s.run("a", 8, gib(1));
  const auto b = s.submit("b");
  Ask ask = s.ask(b, 2, gib(1));
  s.wait(5s);
  ask.count = 1;
  s.scheduler.set_ask(b, ask, s.now);
  s.wait(1s);
  EXPECT_EQ(s.count(Step::spared), 1);
  s.add_nodes(1, gib(1));
  s.wait(1min);
  EXPECT_EQ(s.count(Step::spared), 2);
  EXPECT_EQ(s.held(a), 8);
  EXPECT_EQ(s.held(b), 1);
}

TEST(Preemption, OnlyTheVictimsStillNeededAtTheDeadlineAreTaken) {
  Scenario s(kHalves + kUnpacedPreemption);
  s.add_nodes(1, gib(8));
  const auto a = s.run("a", 8, gib(1));
  const auto b = s.run("b", 1, gib(4));
  s.complete(a, 3);
  s.wait(1min);
  EXPECT_EQ(s.count(Step::taken), 1);
  EXPECT_EQ(s.held(b), 1);
}

TEST(Preemption, ASiblingGivesBackRoomUnderTheParentsMaximum) {
  Scenario s(
      "root.queues=p,c; root.p.capacity=50; root.p.maximum-capacity=50; root.c.capacity=50;"
      "root.p.queues=a,b; root.p.a.capacity=50; root.p.b.capacity=50;"
      "root.p.a.user-limit-factor=-1;" +
      kUnpacedPreemption);
  s.add_nodes(4, gib(4));
  const auto a = s.run("p.a", 20, gib(1));
  const auto b = s.run("p.b", 1, gib(4));
  s.wait(18s);
  EXPECT_EQ(s.held(b), 1);
  EXPECT_EQ(s.held(a), 4);
}

TEST(Preemption, ALabelsOwnAskTakesItsNodeBackFromBorrowers) {
  Scenario s(kOneQueue + kGpuLabel + "heddle.node-labels.non-exclusive=gpu;" + kUnpacedPreemption);
  s.add_nodes(1, gib(4), {.label = "gpu"});
  const auto borrower = s.run("a", 4, gib(1));
  const auto owner = s.run("a", 3, gib(1), "bo", {.label = "gpu"});
  s.wait(20s);
  EXPECT_EQ(s.held(owner), 3);
  EXPECT_EQ(s.held(borrower), 1);
}

TEST(Preemption, ObserveOnlyNamesEachVictimOnceAndChangesNothing) {
  Scenario s(kHalves + kUnpacedPreemption + kPreemptionKey + "observe_only=true");
  s.add_nodes(1, gib(8));
  const auto a = s.run("a", 8, gib(1));
  const auto b = s.run("b", 3, gib(1));
  s.wait(10s);
  s.ask(b, 1, gib(1));
  s.wait(1min);
  EXPECT_EQ(s.count(Step::observed), 4);
  EXPECT_EQ(s.preemptions.size(), 4);
  EXPECT_EQ(s.held(a), 8);
  EXPECT_FALSE(s.next_pass);
}

TEST(Preemption, AReloadTurnsItOnAndOffAndOtherwiseKeepsTheDeadline) {
  Scenario s(kHalves);
  s.add_nodes(1, gib(8));
  s.run("a", 8, gib(1));
  const auto b = s.run("b", 2, gib(1));
  s.reload(kHalves + kUnpacedPreemption);
  s.wait(5s);
  s.reload(kHalves);
  s.wait(1min);
  EXPECT_EQ(s.count(Step::spared), 2);
  s.reload(kHalves + kUnpacedPreemption);
  s.wait(10s);
  s.reload(kHalves + kUnpacedPreemption);
  s.wait(5s);
  EXPECT_EQ(s.held(b), 2);
}

TEST(Preemption, NothingIsTakenWhileNodesAreStillToReport) {
  Scenario s(kHalves + kUnpacedPreemption);
  s.scheduler.set_recovering(true);
  s.add_nodes(1, gib(8));
  s.run("a", 8, gib(1));
  const auto b = s.run("b", 2, gib(1));
  s.wait(1min);
  EXPECT_TRUE(s.preemptions.empty());
  s.scheduler.set_recovering(false);
  s.wait(15s);
  EXPECT_EQ(s.held(b), 2);
}

TEST(Preemption, WithinAQueueAHigherPriorityTakesFromALowerButNotItsMaster) {
  Scenario s(kOneQueue + kPreemption + kWithinQueues);
  s.add_nodes(1, gib(8));
  const auto low = s.run("a", 1, gib(1), "ana", {.master = true});
  s.ask(low, 20, gib(1));
  s.pass();
  const auto high = s.submit("a", "ana", 3);
  s.ask(high, 20, gib(1));
  s.wait(1min);
  EXPECT_EQ(s.held(high), 7);
  EXPECT_EQ(s.preemptions.back().reason, "priority");
}

// Each user's share is (20 + 1) / 2 GiB, rounded up to 11.
TEST(Preemption, WithinAQueueAUserAboveItsShareGivesToOneBelow) {
  Scenario s(kOneQueue + "root.a.minimum-user-limit-percent=25;" + kPreemption + kWithinQueues);
  s.add_nodes(2, gib(10));
  const auto ana = s.run("a", 40, gib(1), "ana");
  const auto bo = s.run("a", 40, gib(1), "bo");
  s.wait(10min);
  EXPECT_EQ(s.held(ana), 11);
  EXPECT_EQ(s.held(bo), 9);
  EXPECT_EQ(s.preemptions.back().reason, "user_limit");
}

const std::string kFairPair = R"(<queue name="a"/>
    <queue name="b"><fairSharePreemptionTimeout>60</fairSharePreemptionTimeout></queue>)";

TEST(FairPreemption, AQueueBelowHalfItsFairShareStarvesAfterItsTimeout) {
  Scenario s(kFairPreemption, kFairPair);
  s.add_nodes(1, gib(20, 20));
  const auto b = s.run("b", 4, gib(1));
  s.run("a", 16, gib(1));
  s.ask(b, 20, gib(1));
  s.wait(59s);
  EXPECT_TRUE(s.preemptions.empty());
  s.wait(17s);
  EXPECT_EQ(s.held(b), 10);
  EXPECT_EQ(s.preemptions.back().reason, "fair_share");
}

TEST(FairPreemption, AQueueAboveTheThresholdNeverStarves) {
  Scenario s(kFairPreemption, kFairPair);
  s.add_nodes(1, gib(20, 20));
  const auto b = s.run("b", 6, gib(1));
  s.run("a", 14, gib(1));
  s.ask(b, 20, gib(1));
  s.wait(1h);
  EXPECT_TRUE(s.preemptions.empty());
  EXPECT_FALSE(s.next_pass);
}

// Holding 12 GiB with a fair share of 10.
TEST(FairPreemption, AVictimMayLoseOnlyWhatKeepsItsFairShare) {
  Scenario s(kFairPreemption, R"(<queue name="a"/><queue name="b">
      <fairSharePreemptionTimeout>1</fairSharePreemptionTimeout>
      <fairSharePreemptionThreshold>1</fairSharePreemptionThreshold></queue>)");
  s.add_nodes(1, gib(20, 20));
  const auto b = s.run("b", 8, gib(1));
  const auto a = s.run("a", 2, gib(2));
  s.wait(1s);
  s.ask(a, 2, gib(4));
  s.pass();
  s.ask(b, 20, gib(1));
  s.wait(1min);
  EXPECT_EQ(s.figures("a").partitions[0].used[kMemory], 10 * 1024);
  EXPECT_EQ(s.count(Step::taken), 1);
}

TEST(FairPreemption, AMinimumShareHasItsOwnTimeout) {
  Scenario s(kFairPreemption, R"(<queue name="a"/><queue name="b">
      <minResources>3072 mb, 0 vcores</minResources>
      <minSharePreemptionTimeout>5</minSharePreemptionTimeout></queue>)");
  s.add_nodes(1, gib(20, 20));
  s.run("a", 20, gib(1));
  const auto b = s.run("b", 20, gib(1));
  s.wait(1h);
  EXPECT_EQ(s.held(b), 3);
  EXPECT_EQ(s.preemptions.back().reason, "minimum_share");
}

TEST(FairPreemption, AStarvedApplicationTakesFromAnotherInItsQueue) {
  Scenario s(kFairPreemption, kFairPair);
  s.add_nodes(1, gib(20, 20));
  s.run("b", 20, gib(1));
  const auto late = s.run("b", 20, gib(1));
  s.wait(1h);
  EXPECT_EQ(s.held(late), 10);
  EXPECT_EQ(s.preemptions.back().reason, "application_share");
}

}  // namespace
}  // namespace heddle
