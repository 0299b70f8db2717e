#include <fmt/format.h>

#include "tests/policies/scheduler/random_cluster.h"

// Preemption where a share is not a whole number of containers, or is less than one.
namespace heddle {
namespace {

const std::string kFairPreemptionOn = "yarn.scheduler.fair.preemption=true;";
const std::string kFairTimeout =
    "<defaultFairSharePreemptionTimeout>5</defaultFairSharePreemptionTimeout>";
const std::string kTwoFairParents =
    R"(<queue name="a" type="parent"/><queue name="b" type="parent"/>)";
const std::string kTwoFlexibleParents =
    "root.queues=a,b; root.a.capacity=1w; root.b.capacity=1w;"
    "root.a.auto-queue-creation-v2.enabled=true; root.b.auto-queue-creation-v2.enabled=true;"
    ".auto-queue-creation-v2.maximum-queue-depth=3;";

// One application in each of PREFIX0, PREFIX1, ... They all arrive before the next pass.
std::vector<ApplicationId> crowd(Scenario& s, const std::string& prefix, int leaves, int64_t count,
                                 const Resources& size) {
  std::vector<ApplicationId> applications;
  for (int leaf = 0; leaf < leaves; ++leaf) {
    applications.push_back(s.submit(prefix + std::to_string(leaf)));
    s.ask(applications.back(), count, size);
  }
  s.pass();
  return applications;
}

int held_by_all(const Scenario& s, const std::vector<ApplicationId>& applications) {
  int held = 0;
  for (const ApplicationId application : applications) held += s.held(application);
  return held;
}

int64_t gib_used(Scenario& s, const std::string& queue) {
  return s.figures(queue).partitions[0].used[kMemory] / 1024;
}

class SmallShares : public testing::TestWithParam<Dialect> {
 protected:
  static Scenario with_two_parents(const std::string& more = "") {
    return GetParam() == Dialect::fair
               ? Scenario(kFairPreemptionOn + more, kFairTimeout + kTwoFairParents)
               : Scenario(kPreemption + kTwoFlexibleParents + more);
  }
};

// Each of seven leaves is due 12 / 7 GiB.
TEST_P(SmallShares, AParentGetsItsShareThoughNoLeafIsDueAContainer) {
  Scenario s = with_two_parents();
  s.add_nodes(2, gib(12, 12));
  const auto hog = s.run("a.hog", 99, gib(1));
  const auto users = crowd(s, "b.u", 7, 5, gib(3));
  s.wait(1h);
  EXPECT_EQ(held_by_all(s, users), 4);
  for (const ApplicationId user : users) EXPECT_LE(s.held(user), 1);
  EXPECT_EQ(s.held(hog), 12);
  EXPECT_EQ(s.count(Preemption::Step::taken), 12);
  EXPECT_FALSE(s.next_pass);
}

TEST_P(SmallShares, LeavesThatEachSpareHalfAContainerGiveUpHalfOfThem) {
  Scenario s = with_two_parents();
  s.add_nodes(2, gib(8, 8));
  const auto hogs = crowd(s, "a.u", 16, 9, gib(1));
  const auto owed = s.run("b.batch", 99, gib(1));
  s.wait(1h);
  EXPECT_EQ(s.held(owed), 8);
  EXPECT_EQ(held_by_all(s, hogs), 8);
  EXPECT_EQ(s.count(Preemption::Step::taken), 8);
}

TEST_P(SmallShares, ASiblingThatHoldsAllOfTheParentsShareGivesToTheOthers) {
  Scenario s = with_two_parents();
  s.add_nodes(2, gib(8, 8));
  s.run("a.other", 8, gib(1));
  const auto first = s.run("b.first", 99, gib(1));
  const auto users = crowd(s, "b.u", 4, 1, gib(2));
  s.wait(1h);
  EXPECT_EQ(held_by_all(s, users), 3);
  EXPECT_EQ(s.held(first), 2);
}

TEST_P(SmallShares, LeavesThatAreAllAlikeDoNotTakeFromEachOther) {
  Scenario s = with_two_parents();
  s.add_nodes(1, gib(8, 8));
  crowd(s, "a.early", 4, 9, gib(2));
  crowd(s, "a.late", 4, 9, gib(2));
  s.wait(1h);
  EXPECT_TRUE(s.preemptions.empty());
}

INSTANTIATE_TEST_SUITE_P(Dialects, SmallShares, testing::Values(Dialect::capacity, Dialect::fair));

// The FairScheduler's default: a queue for each user, directly under the root.
TEST(SmallShare, OfQueuesUnderTheRoot) {
  Scenario s(kFairPreemptionOn, kFairTimeout);
  s.add_nodes(2, gib(8, 8));
  const auto hog = s.run("hog", 99, gib(1));
  const auto users = crowd(s, "u", 9, 1, gib(2));
  s.wait(1h);
  EXPECT_EQ(held_by_all(s, users), 7);
  EXPECT_EQ(s.held(hog), 2);
}

TEST(SmallShare, OfVictimsUnderTheRoot) {
  Scenario s(kFairPreemptionOn, kFairTimeout + R"(<queue name="etl"><weight>8</weight></queue>)");
  s.add_nodes(2, gib(8, 8));
  crowd(s, "u", 8, 9, gib(2));
  const auto etl = s.run("etl", 99, gib(2));
  s.wait(1h);
  EXPECT_EQ(s.held(etl), 4);
  EXPECT_EQ(s.count(Preemption::Step::taken), 4);
}

TEST(SmallShare, AParentsMinimumShareIsEnforcedForLeavesThatHaveNone) {
  Scenario s(kFairPreemptionOn, R"(<queue name="a"/><queue name="b" type="parent">
      <minResources>6144 mb, 0 vcores</minResources>
      <minSharePreemptionTimeout>20</minSharePreemptionTimeout></queue>)");
  s.add_nodes(2, gib(8, 8));
  s.run("a", 99, gib(1));
  const auto users = crowd(s, "b.u", 5, 1, gib(2));
  s.wait(19s);
  EXPECT_TRUE(s.preemptions.empty());
  s.wait(1h);
  EXPECT_EQ(held_by_all(s, users), 3);
  EXPECT_TRUE(s.preemptions.back().explanation.ends_with(
      "Its parent root.b holds 0 MiB against a minimum share of 6 GiB."))
      << s.preemptions.back().explanation;
}

// The user's limit is its leaf's guarantee, 2 GiB, which one container may overshoot.
TEST(SmallShare, OfOneLeafWhoseSiblingsAreIdle) {
  Scenario s(kHalves + kPreemption +
             "root.b.queues=x,y; root.b.x.capacity=25; root.b.y.capacity=75");
  s.add_nodes(2, gib(8));
  s.run("a", 99, gib(1));
  const auto x = s.run("b.x", 1, gib(6));
  s.wait(1h);
  EXPECT_EQ(s.held(x), 1);
  EXPECT_EQ(s.count(Preemption::Step::taken), 6);
}

TEST(SmallShare, OfLeavesWithNoGuaranteeUnderAParentThatHasOne) {
  Scenario s(kHalves + kPreemption + "root.b.auto-create-child-queue.enabled=true");
  s.add_nodes(2, gib(8));
  s.run("a", 99, gib(1));
  const auto users = crowd(s, "b.u", 6, 1, gib(2));
  s.wait(1h);
  EXPECT_EQ(held_by_all(s, users), 4);
}

// Each leaf is due 4 / 6 of a GPU, which comes to none.
TEST(SmallShare, OfGpus) {
  Scenario s(kPreemption + kTwoFlexibleParents + kDominant + kWithGpus);
  s.add_nodes(2, gib(64, 64, 4));
  s.run("a.hog", 99, gib(1, 1, 1));
  const auto users = crowd(s, "b.u", 6, 2, gib(1, 1, 1));
  s.wait(1h);
  EXPECT_EQ(held_by_all(s, users), 4);
  EXPECT_EQ(s.count(Preemption::Step::taken), 4);
}

TEST(SmallShare, OfApplicationsInALeaf) {
  Scenario s(kFairPreemptionOn, kFairTimeout);
  s.add_nodes(1, gib(8, 8));
  const auto hog = s.run("a", 99, gib(1));
  std::vector<ApplicationId> late;
  while (late.size() < 4) late.push_back(s.run("a", 9, gib(2)));
  s.wait(1h);
  EXPECT_EQ(held_by_all(s, late), 3);
  EXPECT_EQ(s.held(hog), 2);
}

// Each of five is due 1.6 GiB, and four hold 2.
TEST(SmallShare, OfVictimsInALeaf) {
  Scenario s(kFairPreemptionOn, kFairTimeout);
  for (int early = 0; early < 4; ++early) s.run("a", 9, gib(1));
  s.add_nodes(1, gib(8, 8));
  s.pass();
  const auto late = s.run("a", 9, gib(1));
  s.wait(1h);
  EXPECT_EQ(s.held(late), 1);
  EXPECT_EQ(s.count(Preemption::Step::taken), 1);
}

// Each of five users' shares is 17 / 5 GiB, rounded up to 4.
TEST(SmallShare, OfUsersInALeaf) {
  Scenario s(kOneQueue + "root.a.minimum-user-limit-percent=10;" + kPreemption + kPreemptionKey +
             "intra-queue-preemption.enabled=true");
  s.add_nodes(1, gib(16));
  const auto hog = s.run("a", 99, gib(1));
  std::vector<ApplicationId> late;
  for (const char* user : {"bo", "cy", "di", "ed"}) late.push_back(s.run("a", 1, gib(5), user));
  s.wait(1h);
  EXPECT_EQ(held_by_all(s, late), 2);
  EXPECT_EQ(s.held(hog), 6);
}

// Up to 24 leaves, at any depth up to three below the parent, which each want far more than it has.
void fill_with_leaves(Scenario& s, Dice& dice, const std::string& parent, int leaves, auto size) {
  const int depth = dice.between(1, 3);
  for (int leaf = 0; leaf < leaves; ++leaf) {
    std::string path = parent;
    for (int level = 1; level < depth; ++level) path += fmt::format(".g{}", dice.between(1, 3));
    s.ask(s.submit(fmt::format("{}.u{}", path, leaf)), 200, size());
  }
  s.pass();
}

void expect_quiet_after_an_hour(Scenario& s) {
  s.wait(1h);
  const size_t notices = s.preemptions.size();
  s.wait(1h);
  EXPECT_EQ(s.preemptions.size(), notices) << s.preemptions.back().explanation;
}

TEST_P(SmallShares, HoweverTheLeavesDivideItAParentThatIsOwedHalfGetsItAndThenPreemptionStops) {
  for_each_seed([](uint64_t seed) {
    Dice dice(seed);
    const std::string exact =
        "<defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold>";
    Scenario s = GetParam() == Dialect::fair
                     ? Scenario(kFairPreemptionOn, kFairTimeout + exact + kTwoFairParents)
                     : with_two_parents(kPreemptionKey + "max_ignored_over_capacity=0");
    const int half = 4 * dice.between(1, 4);
    s.add_nodes(half / 2, gib(4, 4));
    const int victim = 1 << dice.between(0, 2);
    const int wanted = std::min(victim, 1 << dice.between(0, 2));
    fill_with_leaves(s, dice, "a", dice.between(1, 24), [&] { return gib(victim); });
    fill_with_leaves(s, dice, "b", dice.between(1, 24), [&] { return gib(wanted); });
    expect_quiet_after_an_hour(s);
    EXPECT_EQ(gib_used(s, "a"), half);
    EXPECT_EQ(gib_used(s, "b"), half);
    EXPECT_LE(s.count(Preemption::Step::taken), 2 * half / wanted);
  });
}

TEST_P(SmallShares, WithContainersOfEverySizeTheParentGetsRoomAndPreemptionStops) {
  for_each_seed([](uint64_t seed) {
    Dice dice(seed);
    const bool dominant = dice.chance(50);
    const std::string policy = "<defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>";
    // Large containers can leave the nodes under the usual threshold of use.
    const std::string always = "yarn.scheduler.fair.preemption.cluster-utilization-threshold=0";
    Scenario s = GetParam() == Dialect::fair
                     ? Scenario(kFairPreemptionOn + always,
                                kFairTimeout + (dominant ? policy : "") + kTwoFairParents)
                     : with_two_parents(dominant ? kDominant : "");
    // Only the dominant calculator and policy share out vcores.
    s.add_nodes(dice.between(3, 6), gib(8, dominant ? 8 : 24));
    const auto size = [&] { return gib(dice.between(1, 4), dice.between(1, 3)); };
    fill_with_leaves(s, dice, "a", dice.between(1, 24), size);
    fill_with_leaves(s, dice, "b", dice.between(1, 24), size);
    expect_quiet_after_an_hour(s);
    EXPECT_GT(gib_used(s, "b"), 0);
    EXPECT_LE(s.count(Preemption::Step::taken), 8 * std::ssize(s.nodes));
  });
}

}  // namespace
}  // namespace heddle
