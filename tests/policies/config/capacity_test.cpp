#include "policies/shares/capacity.h"

#include <random>

#include "policies/admission/admission.h"
#include "policies/model/dynamic_queues.h"
#include "tests/policies/config/loading.h"

namespace heddle {
namespace {

const std::string kLegacyOff = ".legacy-queue-mode.enabled=false;";
const std::string kTwoAbsolute =
    "root.queues=a,b; root.a.capacity=[memory=6144,vcores=10]; "
    "root.b.capacity=[memory=14336,vcores=22];";

QueueCapacity capacity_of(const std::string& settings, std::string_view path, const Resources& size,
                          std::string_view label = "") {
  const auto plan = plan_from_text(settings);
  return compute_capacities(*plan, plan->tree, label, size).at(plan->tree.find(path).value());
}

ApplicationCaps caps_of(const std::string& settings, std::string_view path, const Resources& size) {
  const auto plan = plan_from_text(settings);
  return compute_application_caps(*plan, plan->tree, {{"", size}})
      .at(plan->tree.find(path).value());
}

TEST(Percentages, MultiplyDownTheTreeAndSoDoMaximums) {
  const std::string tree =
      "root.queues=a,b; root.a.capacity=40; root.a.maximum-capacity=50; root.b.capacity=60;"
      "root.b.maximum-capacity=-1; root.a.queues=x,y; root.a.x.capacity=25; root.a.y.capacity=75;"
      "root.a.x.maximum-capacity=60";
  EXPECT_EQ(capacity_of(tree, "root.a.x", amounts(10000, 100)).minimum, amounts(1000, 10));
  EXPECT_EQ(capacity_of(tree, "root.a.x", amounts(10000, 100)).maximum, amounts(3000, 30));
  EXPECT_EQ(capacity_of(tree, "root.a.y", amounts(10000, 100)).maximum, amounts(5000, 50));
  EXPECT_EQ(capacity_of(tree, "root.b", amounts(10000, 100)).maximum, amounts(10000, 100));
}

TEST(Percentages, MustSumToAHundredWithinATwentieth) {
  const std::string thirds = "root.queues=a,b,c; root.a.capacity=33.333; root.b.capacity=33.333;";
  EXPECT_THAT(errors_of(thirds + "root.c.capacity=33.333"), IsEmpty());
  EXPECT_THAT(errors_of(thirds + "root.c.capacity=33.2"), ElementsAre(HasSubstr("sum to 99.866")));
}

TEST(Percentages, MaySumToZeroOnlyUnderAZeroOrWeightedParentOrByChoice) {
  const std::string tree = "root.queues=a,b; root.a.queues=x;";
  const std::string funded = tree + "root.a.capacity=50; root.b.capacity=50;";
  EXPECT_THAT(errors_of(funded), ElementsAre(HasSubstr("sum to 0")));
  EXPECT_THAT(errors_of(funded + "root.a.allow-zero-capacity-sum=true"), IsEmpty());
  EXPECT_THAT(errors_of(tree + "root.a.capacity=0; root.b.capacity=100"), IsEmpty());
  EXPECT_THAT(errors_of(tree + "root.a.capacity=1w; root.b.capacity=1w"), IsEmpty());
}

TEST(Weights, LoseNothingToRoundingBetweenLevels) {
  // A third of 13 is 4.33, and three quarters of that 3.25; of 12 it is exactly 3.
  const std::string tree =
      "root.queues=a,b; root.a.capacity=1w; root.b.capacity=2w; root.a.queues=x,y;"
      "root.a.x.capacity=75; root.a.y.capacity=25";
  EXPECT_EQ(capacity_of(tree, "root.a.x", amounts(1000, 12)).minimum, amounts(250, 3));
}

TEST(LegacyMode, RefusesMixedModes) {
  EXPECT_THAT(errors_of("root.queues=a,b; root.a.capacity=50; root.b.capacity=1w"),
              ElementsAre(HasSubstr("siblings share one mode")));
  EXPECT_THAT(
      errors_of(
          "root.queues=a; root.a.capacity=[memory=10]; root.a.queues=x; root.a.x.capacity=100"),
      ElementsAre(HasSubstr("all absolute")));
  EXPECT_THAT(errors_of("root.queues=a; root.a.capacity=[memory=50%]"),
              Contains(HasSubstr("legacy-queue-mode.enabled")));
}

TEST(AbsoluteCapacities, ScaleDownWithTheCluster) {
  const std::string tree =
      "root.queues=a,b,c; root.a.capacity=[memory=102400,vcores=10];"
      "root.b.capacity=[memory=51200,vcores=10]; root.c.capacity=[memory=51200,vcores=10];"
      "root.a.maximum-capacity=[memory=204800,vcores=30]; "
      "root.c.maximum-capacity=[memory=153600,vcores=20]";
  EXPECT_EQ(capacity_of(tree, "root.a", amounts(256000, 40)).minimum, amounts(102400, 10));
  EXPECT_EQ(capacity_of(tree, "root.a", amounts(256000, 40)).maximum, amounts(204800, 30));
  EXPECT_EQ(capacity_of(tree, "root.a", amounts(128000, 20)).minimum, amounts(64000, 6));
  EXPECT_EQ(capacity_of(tree, "root.c", amounts(128000, 20)).minimum, amounts(32000, 6));
  EXPECT_EQ(capacity_of(tree, "root.c", amounts(128000, 20)).maximum, amounts(128000, 20));
}

TEST(AbsoluteCapacities, ScaleEachTypeByItselfAndOnlyDownInEitherMode) {
  const std::string gpus =
      "yarn.resource-types=yarn.io/gpu; root.queues=a,b; "
      "root.a.capacity=[memory=1024,yarn.io/gpu=6];"
      "root.b.capacity=[memory=1024,yarn.io/gpu=2]";
  for (const std::string& mode : {std::string(), kLegacyOff}) {
    EXPECT_EQ(capacity_of(mode + kTwoAbsolute, "root.a", amounts(10240, 40)).minimum,
              amounts(3072, 10));
    EXPECT_EQ(capacity_of(mode + kTwoAbsolute, "root.b", amounts(10240, 40)).minimum,
              amounts(7168, 22));
    EXPECT_EQ(capacity_of(mode + gpus, "root.a", amounts(8192, 8, 4)).minimum, amounts(1024, 0, 3));
    EXPECT_EQ(capacity_of(mode + gpus, "root.b", amounts(8192, 8, 4)).minimum, amounts(1024, 0, 1));
  }
}

TEST(AbsoluteCapacities, TakeHadoopsUnitsAndACustomTypeKeepsItsOwn) {
  const std::string tree =
      "yarn.resource-types=disk; yarn.resource-types.disk.units=G; root.queues=a; root.a.capacity=";
  const Resources size = amounts(1 << 20, 8, 1 << 20);
  EXPECT_EQ(capacity_of(tree + "[memory=4Gi,disk=2T]", "root.a", size).minimum,
            amounts(4096, 0, 2000));
  EXPECT_EQ(capacity_of(tree + "[memory=4G,disk=7]", "root.a", size).minimum, amounts(3814, 0, 7));
  EXPECT_THAT(errors_of(tree + "[memory=4GB]"),
              Contains(AllOf(HasSubstr("4Gi "), HasSubstr("4G "))));
  EXPECT_THAT(warnings_of(tree + "[memory=1,gpu=1]"),
              Contains(HasSubstr("does not declare \"gpu\"")));
  EXPECT_EQ(capacity_of(tree + "[vcores=4]", "root.a", size).minimum, amounts(0, 0));
}

TEST(AbsoluteCapacities, MustNestInLegacyMode) {
  const std::string parent =
      "root.queues=a; root.a.capacity=[memory=100]; root.a.maximum-capacity=[memory=200]; "
      "root.a.queues=x;";
  EXPECT_THAT(errors_of(parent + "root.a.x.capacity=[memory=101]"),
              ElementsAre(HasSubstr("children's")));
  EXPECT_THAT(
      errors_of(parent + "root.a.x.capacity=[memory=50]; root.a.x.maximum-capacity=[memory=49]"),
      ElementsAre(HasSubstr("above the queue's maximum")));
  EXPECT_THAT(
      errors_of(parent + "root.a.x.capacity=[memory=50]; root.a.x.maximum-capacity=[memory=201]"),
      ElementsAre(HasSubstr("above its parent's maximum")));
}

TEST(Vectors, ServeAmountsThenPercentagesOfTheRestThenWeights) {
  const std::string mixed = kLegacyOff +
                            "root.queues=a,b; root.a.capacity=[memory=2048,vcores=50%]; "
                            "root.b.capacity=[memory=3w,vcores=50%]";
  EXPECT_EQ(capacity_of(mixed, "root.a", amounts(5120, 16)).minimum, amounts(2048, 8));
  EXPECT_EQ(capacity_of(mixed, "root.b", amounts(5120, 16)).minimum, amounts(3072, 8));
  const std::string rest = kLegacyOff +
                           "root.queues=a,b,c; root.a.capacity=1w; root.b.capacity=75; "
                           "root.c.capacity=[memory=200,vcores=2]";
  EXPECT_EQ(capacity_of(rest, "root.b", amounts(1000, 10)).minimum, amounts(600, 6));
  EXPECT_EQ(capacity_of(rest, "root.a", amounts(1000, 10)).minimum, amounts(200, 2));
}

TEST(Vectors, GiveNothingToAQueueWithNoMemory) {
  const std::string tree = kLegacyOff +
                           "root.queues=a,b; root.a.capacity=[memory=16384,vcores=8]; "
                           "root.b.capacity=[memory=100%,vcores=6w]";
  EXPECT_EQ(capacity_of(tree, "root.b", amounts(16384, 16)).minimum, amounts(0, 0));
  EXPECT_THAT(errors_of(tree + "; root.b.maximum-capacity=2w"),
              ElementsAre(HasSubstr("cannot be a weight")));
}

TEST(Vectors, NeverPromiseMoreThanAParentHas) {
  std::mt19937 random(7);
  const auto entry = [&] {
    return std::to_string(random() % 100) + std::array{"", "%", "w"}[random() % 3];
  };
  for (int round = 0; round < 100; ++round) {
    std::string tree = kLegacyOff + "root.queues=a,b,c; root.a.queues=x,y;";
    for (const char* path : {"a", "b", "c", "a.x", "a.y"}) {
      tree += std::string("root.") + path + ".capacity=[memory=" + entry() + ",vcores=" + entry() +
              "];";
      tree +=
          std::string("root.") + path + ".maximum-capacity=" + std::to_string(random() % 101) + ";";
    }
    const auto plan = plan_from_text(tree);
    const auto capacities =
        compute_capacities(*plan, plan->tree, "", amounts(random() % 500, random() % 50));
    for (size_t parent = 0; parent < plan->tree.size(); ++parent) {
      Resources sum;
      for (const size_t child : plan->tree[parent].children) {
        sum += capacities[child].minimum;
        EXPECT_TRUE(capacities[child].minimum.fits_in(capacities[child].maximum)) << tree;
        EXPECT_TRUE(capacities[child].maximum.fits_in(capacities[parent].maximum)) << tree;
      }
      EXPECT_TRUE(sum.fits_in(capacities[parent].minimum)) << tree;
    }
  }
}

TEST(Capacities, AreExactOnAHugeCluster) {
  const int64_t huge = 4'000'000'000'000'000'000;
  EXPECT_EQ(capacity_of("root.queues=a,b; root.a.capacity=39; root.b.capacity=61", "root.a",
                        amounts(huge, huge))
                .minimum,
            amounts(huge / 100 * 39, huge / 100 * 39));
}

TEST(Labels, HaveCapacitiesOfTheirOwnAndTheRootHasAllOfEach) {
  const std::string tree =
      "root.queues=a,b; root.a.capacity=10; root.b.capacity=90; "
      "root.accessible-node-labels.gpu.capacity=5;"
      "root.a.accessible-node-labels.gpu.capacity=100; "
      "root.a.accessible-node-labels.gpu.maximum-capacity=100";
  EXPECT_EQ(capacity_of(tree, "root.a", amounts(1000, 10), "gpu").minimum, amounts(1000, 10));
  EXPECT_EQ(capacity_of(tree, "root.b", amounts(1000, 10), "gpu").minimum, amounts(0, 0));
  EXPECT_EQ(caps_of(tree, "root.a", amounts(1000, 10)).queue, 10'000);
  EXPECT_THAT(errors_of(tree + "; root.b.accessible-node-labels.gpu.capacity=1"),
              ElementsAre(HasSubstr("for label gpu sum to 101")));
}

TEST(Labels, GiveNothingToAQueueThatHasNoTermsForThemUnlessThereIsNoQueueFile) {
  const std::string tree = "root.queues=a; root.a.capacity=100; root.a.accessible-node-labels=gpu";
  EXPECT_EQ(capacity_of(tree, "root.a", amounts(1000, 10), "gpu").maximum, amounts(0, 0));
  EXPECT_EQ(capacity_of(tree, "root", amounts(1000, 10), "gpu").maximum, amounts(1000, 10));
  EXPECT_THAT(warnings_of(tree), Contains(HasSubstr("accessible-node-labels.gpu.capacity is set")));
  EXPECT_EQ(capacity_of("", "root.default", amounts(1000, 10), "gpu").maximum, amounts(1000, 10));
}

TEST(Maximums, AreTheParentsIfAboveAHundredOrWithLegacyModeOffIfTheyComeToNothing) {
  const std::string tree = "root.queues=a; root.a.capacity=100; root.a.maximum-capacity=";
  EXPECT_EQ(capacity_of(tree + "150", "root.a", amounts(1000, 4)).maximum, amounts(1000, 4));
  EXPECT_THAT(warnings_of(tree + "150"), Contains(HasSubstr("counts as 100")));
  EXPECT_EQ(capacity_of(tree + "10", "root.a", amounts(1000, 4)).maximum, amounts(100, 0));
  for (const char* maximum : {"10", "[memory=100]", "[memory=100,vcores=0]"}) {
    EXPECT_EQ(capacity_of(kLegacyOff + tree + maximum, "root.a", amounts(1000, 4)).maximum,
              amounts(100, 4));
  }
}

TEST(ApplicationCaps, FollowAnAbsoluteQueuesShareUnlessItSetsItsOwn) {
  const Resources size = amounts(20480, 32);
  EXPECT_EQ(caps_of(kTwoAbsolute, "root.a", size).queue, 3000);
  EXPECT_EQ(caps_of(kTwoAbsolute, "root.b", size).queue, 7000);
  const std::string global = kTwoAbsolute + ".global-queue-max-application=8000;";
  EXPECT_EQ(caps_of(global, "root.a", size).queue, 2400);
  EXPECT_EQ(caps_of(global, "root.b", size).queue, 5600);
  const std::string own =
      global + "root.a.maximum-applications=30000; root.a.minimum-user-limit-percent=50;";
  EXPECT_EQ(caps_of(own, "root.a", size).queue, 30000);
  EXPECT_EQ(caps_of(own + "root.a.user-limit-factor=0.9", "root.a", size).user, 13500);
  EXPECT_EQ(caps_of(own + "root.a.user-limit-factor=-1", "root.a", size).user, 30000);
}

TEST(ApplicationCaps, AreExactAndNeverZeroForAQueueWithAGuarantee) {
  const std::string tree = "root.queues=a,b; root.a.capacity=39; root.b.capacity=61;";
  EXPECT_EQ(caps_of(tree, "root.a", amounts(1001, 7)).queue, 3900);
  EXPECT_EQ(caps_of(tree + ".global-queue-max-application=8000", "root.a", amounts(1001, 7)).queue,
            8000);
  EXPECT_EQ(
      caps_of("root.queues=a; root.a.capacity=[memory=1024]", "root.a", amounts(16 << 20, 1)).queue,
      1);
}

TEST(ApplicationCaps, ScaleTheGlobalValueOnlyForAWhollyAbsoluteQueue) {
  const std::string tree =
      kLegacyOff + ".global-queue-max-application=50; root.queues=a; root.a.capacity=";
  EXPECT_EQ(caps_of(tree + "[memory=500,vcores=2]", "root.a", amounts(1000, 4)).queue, 25);
  EXPECT_EQ(caps_of(tree + "[memory=500,vcores=2w]", "root.a", amounts(1000, 4)).queue, 50);
  EXPECT_EQ(caps_of(tree + "[memory=0,vcores=0]", "root.a", amounts(1000, 4)).queue, 0);
  EXPECT_THAT(warnings_of(tree + "100; root.a.minimum-user-limit-percent=150"),
              Contains(HasSubstr("counts as 100")));
}

TEST(Vectors, ThatAskForNoMemoryTakeNoPartInDividingTheRest) {
  const std::string tree = kLegacyOff +
                           "root.queues=a,b; root.a.capacity=[memory=0,vcores=2w]; "
                           "root.b.capacity=[memory=10,vcores=1w]";
  EXPECT_EQ(capacity_of(tree, "root.b", amounts(1000, 94)).minimum, amounts(10, 94));
}

TEST(ApplicationCaps, KeepTheirProportionsBeforeAnyNodeHasJoined) {
  EXPECT_EQ(caps_of("root.queues=a,b; root.a.capacity=39; root.b.capacity=61", "root.a", {}).queue,
            3900);
  EXPECT_EQ(caps_of(kTwoAbsolute, "root.a", {}).queue, 3000);
}

TEST(LegacyAutomaticQueues, AreGuaranteedInOrderOfCreationUntilTheParentIsFull) {
  const std::string tree =
      "root.queues=p; root.p.capacity=100; root.p.auto-create-child-queue.enabled=true;"
      "root.p.leaf-queue-template.capacity=50; root.p.leaf-queue-template.user-limit-factor=3;";
  const auto plan = plan_from_text(tree);
  QueueTree grown = plan->tree;
  for (const char* path : {"root.p.a", "root.p.b", "root.p.c"}) ensure_leaf(*plan, grown, path);
  const auto capacities = compute_capacities(*plan, grown, "", amounts(1001, 10));
  EXPECT_EQ(capacities[3].minimum, amounts(500, 5));
  EXPECT_EQ(capacities[4].minimum, amounts(0, 0));
  EXPECT_EQ(grown[4].user_limit->factor, Fraction::whole(3));
  EXPECT_THAT(creation_obstacle(grown, "root.p.x.y").value(), HasSubstr("that far below"));

  const auto strict = plan_from_text(
      tree + "root.p.auto-create-child-queue.fail-on-exceeding-parent-capacity=true");
  grown = strict->tree;
  for (const char* path : {"root.p.a", "root.p.b"}) ensure_leaf(*strict, grown, path);
  EXPECT_THAT(creation_obstacle(grown, "root.p.c").value(), HasSubstr("fail-on-exceeding"));
}

TEST(FlexibleAutomaticQueues, TakeTheMostSpecificTemplate) {
  const auto plan = plan_from_text(R"(
      root.queues=p; root.p.capacity=1w; root.p.auto-queue-creation-v2.enabled=true
      root.p.auto-queue-creation-v2.template.capacity=2w
      root.p.auto-queue-creation-v2.leaf-template.capacity=6w
      root.p.*.auto-queue-creation-v2.template.maximum-applications=5
      root.p.team.auto-queue-creation-v2.template.maximum-applications=9
      root.p.team.auto-queue-creation-v2.template.auto-queue-creation-v2.queue-auto-removal.enable=false
      .auto-queue-creation-v2.queue-expiration-time=20)");
  QueueTree tree = plan->tree;
  const size_t direct = ensure_leaf(*plan, tree, "root.p.ana");
  const size_t named = ensure_leaf(*plan, tree, "root.p.team.bo");
  const size_t other = ensure_leaf(*plan, tree, "root.p.crew.cy");
  EXPECT_EQ(compute_capacities(*plan, tree, "", amounts(1000, 10))[direct].minimum,
            amounts(600, 6));
  EXPECT_EQ(tree[named].admission.max_applications, 9);
  EXPECT_EQ(tree[other].admission.max_applications, 5);
  EXPECT_EQ(tree[direct].user_limit->factor, std::nullopt);
  EXPECT_EQ(tree[direct].master_share, Fraction::whole(1));
  EXPECT_EQ(idle_expiry(tree[direct]), std::chrono::seconds(20));
  EXPECT_EQ(idle_expiry(tree[named]), std::nullopt);
  EXPECT_EQ(idle_expiry(tree[1]), std::nullopt);
  EXPECT_THAT(creation_obstacle(tree, "root.p.a.b.c").value(), HasSubstr("that far below"));
}

TEST(RemovedQueues, BecomeDrainingLeavesWithNoGuarantee) {
  const auto plan =
      plan_from_text("root.queues=a; root.a.capacity=100; root.a.queues=x; root.a.x.capacity=100");
  QueueTree tree = plan->tree;
  for (const char* path : {"root.gone", "root.gone2.deep", "root.a", "root.a.x.below"}) {
    const size_t leaf = ensure_leaf(*plan, tree, path);
    EXPECT_EQ(ensure_leaf(*plan, tree, path), leaf);
    EXPECT_TRUE(tree[leaf].leaf);
    EXPECT_FALSE(tree[*tree[leaf].parent].leaf);
    EXPECT_THAT(refusal_of([&] { require_open(*plan, tree, leaf, {"ana"}); }),
                HasSubstr("no longer"));
    const auto capacities = compute_capacities(*plan, tree, "", amounts(1000, 10));
    EXPECT_EQ(capacities[leaf].minimum, amounts(0, 0));
    // Its old maximum is not known, so it starts from the smallest container.
    EXPECT_EQ(capacities[leaf].maximum, amounts(1000, 1));
    EXPECT_EQ(capacities[2].minimum, amounts(1000, 10));
  }
}

}  // namespace
}  // namespace heddle
