#include "policies/shares/master_limit.h"
#include "tests/policies/scheduler/scenario.h"

namespace heddle {
namespace {

const std::string kQuarter = "root.queues=a,b; root.a.capacity=25; root.b.capacity=75;";

TEST(UserLimits, ByDefaultOneUserStopsOneContainerPastTheGuarantee) {
  Scenario s(kQuarter);
  s.add_nodes(3, gib(4));
  const auto ana = s.run("a", 9, gib(3));
  // The limit is 3 GiB, and holding 3 GiB is not yet over it.
  EXPECT_EQ(s.held(ana), 2);
  EXPECT_FALSE(s.next_pass);
  s.complete(ana);
  EXPECT_EQ(s.held(ana), 2);
}

TEST(UserLimits, TheFactorMultipliesTheGuarantee) {
  Scenario s(kQuarter + "root.a.user-limit-factor=2.5");
  s.add_nodes(4, gib(4));
  EXPECT_EQ(s.held(s.run("a", 99, gib(1))), 11);
}

TEST(UserLimits, ALoneUserHoldingNothingIsToldItsPercentOfTheGuarantee) {
  Scenario s(kOneQueue + "root.a.minimum-user-limit-percent=25");
  s.add_nodes(10, gib(10));
  const auto ana = s.submit("a");
  EXPECT_EQ(s.scheduler.view(ana)->user_limit[kMemory], 25 * 1024);
  s.ask(ana, 999, gib(1));
  s.pass();
  EXPECT_EQ(s.held(ana), 100);
}

TEST(UserLimits, TwoActiveUsersHoldingFortyEachMayHoldFortyOne) {
  Scenario s(kOneQueue + "root.a.minimum-user-limit-percent=25");
  s.add_nodes(10, gib(10));
  const auto ana = s.run("a", 40, gib(1), "ana");
  const auto bo = s.run("a", 40, gib(1), "bo");
  s.ask(ana, 1, gib(1));
  s.ask(bo, 1, gib(1));
  EXPECT_EQ(s.scheduler.view(ana)->user_limit[kMemory], 41 * 1024);
}

TEST(UserLimits, ActiveUsersShareByWeightAndTheLimitLiftsWhenOneIsServed) {
  Scenario s(kOneQueue + "root.a.minimum-user-limit-percent=10; root.a.user-settings.bo.weight=3");
  s.add_nodes(4, gib(25));
  const auto ana = s.submit("a", "ana");
  const auto bo = s.submit("a", "bo");
  s.ask(ana, 999, gib(1));
  s.ask(bo, 999, gib(1));
  s.pass();
  EXPECT_NEAR(s.held(ana), 25, 1);
  s.scheduler.finish_application(bo);
  s.complete(bo, 10);
  EXPECT_NEAR(s.held(ana), 35, 1);
}

TEST(UserLimits, TheDominantCalculatorLimitsWhicheverTypeAUserTakesMostOf) {
  Scenario s(kQuarter + kDominant);
  s.add_nodes(4, gib(16, 8));
  EXPECT_EQ(s.held(s.run("a", 99, gib(1, 4))), 3);
}

// The limit is <6 GiB, 11 vcores>, and <6 GiB, 12 vcores> ties with it on the dominant share.
TEST(UserLimits, ATieOfDominantSharesGoesByTheNextShare) {
  Scenario s("root.queues=a,b; root.a.capacity=10; root.b.capacity=90;" + kDominant);
  s.add_nodes(7, gib(8, 16));
  EXPECT_EQ(s.held(s.run("a", 99, gib(1, 2))), 6);
}

TEST(Calculators, TheDefaultOneIgnoresVcoresButNotCustomTypes) {
  Scenario s(kOneQueue + kWithGpus);
  s.add_nodes(1, gib(8, 1, 2));
  EXPECT_EQ(s.held(s.run("a", 4, gib(1))), 4);
  EXPECT_EQ(s.held(s.run("a", 4, gib(1, 1, 1))), 2);
}

const std::string kTenthWithMasters =
    "root.queues=a,b; root.a.capacity=10; root.b.capacity=90; root.b.user-limit-factor=-1;"
    "root.a.minimum-user-limit-percent=50; root.a.user-limit-factor=5;";

TEST(MasterLimits, AUsersPartOfTheQueuesLimitShrinksWithActiveUsers) {
  const auto plan = plan_from_text(kTenthWithMasters);
  const QueueSpec& leaf = plan->tree[*plan->tree.find("root.a")];
  const MasterLimitBasis basis{
      .partition_size = gib(80), .minimum = gib(8), .maximum = gib(80), .reachable = gib(80)};
  const Fraction weight = Fraction::whole(1);
  EXPECT_EQ(master_limit(*plan, leaf, basis).value()[kMemory], 8192);
  EXPECT_EQ(user_master_limit(*plan, leaf, basis, 1, weight).value()[kMemory], 4096);
  EXPECT_EQ(user_master_limit(*plan, leaf, basis, 2, weight).value()[kMemory], 2048);
}

TEST(MasterLimits, TheQueuesReachCountsInWholeMinimumContainers) {
  const auto plan = plan_from_text("root.queues=a,b; root.a.capacity=10; root.b.capacity=90");
  const Resources size{{10752, 8}};
  const MasterLimitBasis basis{
      .partition_size = size, .minimum = {{1075, 1}}, .maximum = size, .reachable = size};
  EXPECT_EQ(master_limit(*plan, plan->tree[1], basis).value()[kMemory], 1024);
}

TEST(MasterLimits, AUsersLimitIsNeverAboveTheQueuesThoughTheirDominantSharesTie) {
  const auto plan =
      plan_from_text(kOneQueue + kDominant + kWithGpus + "root.a.user-limit-factor=2");
  const Resources size{{188915, 87, 3}};
  const MasterLimitBasis basis{
      .partition_size = size, .minimum = size, .maximum = size, .reachable = size};
  EXPECT_EQ(user_master_limit(*plan, plan->tree[1], basis, 1, Fraction::whole(1)), gib(19, 9, 1));
}

TEST(MasterLimits, TheFirstMasterAlwaysStartsAndTheNextWaitsForIt) {
  Scenario s(kOneQueue);
  s.add_nodes(1, gib(10));
  const auto first = s.run("a", 1, gib(2), "ana", {.master = true});
  const auto second = s.run("a", 1, gib(2), "bo", {.master = true});
  const auto masterless = s.run("a", 3, gib(1));
  EXPECT_EQ(s.held(first), 1);
  EXPECT_EQ(s.held(second), 0);
  EXPECT_EQ(s.held(masterless), 3);
  EXPECT_EQ(s.figures("a").running_applications, 2);
  EXPECT_EQ(s.figures("a").waiting_applications, 1);
  s.finish(first);
  EXPECT_EQ(s.held(second), 1);
}

TEST(MasterLimits, AUsersFirstMasterIsNotExcusedWhileAnotherRuns) {
  Scenario s(kTenthWithMasters);
  s.add_nodes(8, gib(10));
  const auto first = s.run("a", 1, gib(1), "ana", {.master = true});
  const auto second = s.run("a", 1, gib(5), "bo", {.master = true});
  EXPECT_EQ(s.held(second), 0);
  s.finish(first);
  EXPECT_EQ(s.held(second), 1);
}

TEST(MasterLimits, AMasterThatFitsNoNodeUsesUpNoneOfTheLimit) {
  Scenario s(kOneQueue);
  s.add_nodes(2, gib(4));
  s.run("a", 1, gib(6), "ana", {.master = true});
  EXPECT_EQ(s.held(s.run("a", 1, gib(1), "ana", {.master = true})), 1);
}

TEST(MasterLimits, TheLimitRisesAsOtherQueuesLeave) {
  Scenario s(kTenthWithMasters);
  s.add_nodes(8, gib(10));
  const auto other = s.run("b", 70, gib(1));
  s.run("a", 1, gib(1), "ana", {.master = true});
  const auto second = s.run("a", 1, gib(1), "bo", {.master = true});
  EXPECT_EQ(s.held(second), 0);
  EXPECT_FALSE(s.next_pass);
  s.finish(other);
  s.wait(1s);
  EXPECT_EQ(s.held(second), 1);
}

TEST(MasterLimits, TheFairSchedulersMastersHoldHalfTheFairShare) {
  Scenario s("", R"(<queue name="a"/>)");
  s.add_nodes(1, gib(8, 16));
  int started = 0;
  for (int submitted = 0; submitted < 8; ++submitted) {
    started += s.held(s.run("a", 1, gib(1), "ana", {.master = true}));
  }
  EXPECT_EQ(started, 4);
}

TEST(RunningLimits, AParentsLimitLetsTheMostSeniorOfItsLeavesInNext) {
  Scenario s("", R"(<queue name="p"><maxRunningApps>1</maxRunningApps>
                    <queue name="a"/><queue name="b"/></queue>)");
  s.add_nodes(1, gib(8, 8));
  const auto first = s.run("p.a", 1, gib(1));
  const auto second = s.run("p.b", 1, gib(1));
  const auto third = s.run("p.a", 1, gib(1));
  EXPECT_EQ(s.held(second), 0);
  s.finish(first);
  EXPECT_EQ(s.held(second), 1);
  EXPECT_EQ(s.held(third), 0);
}

TEST(RunningLimits, AUserAtItsLimitDoesNotHoldUpTheQueuesLine) {
  Scenario s(kHalves + "root.a.max-parallel-apps=1; .user.ana.max-parallel-apps=1");
  s.add_nodes(1, gib(8));
  const auto first = s.run("a", 1, gib(1), "bo");
  const auto anas_second = s.run("a", 1, gib(1), "ana");
  const auto cys = s.run("a", 1, gib(1), "cy");
  const auto anas_first = s.run("b", 1, gib(1), "ana");
  s.finish(first);
  EXPECT_EQ(s.held(cys), 1);
  s.finish(cys);
  EXPECT_EQ(s.held(anas_second), 0);
  s.finish(anas_first);
  EXPECT_EQ(s.held(anas_second), 1);
}

}  // namespace
}  // namespace heddle
