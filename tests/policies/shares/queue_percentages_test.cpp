#include "policies/shares/queue_percentages.h"

#include "policies/shares/capacity.h"
#include "tests/policies/config/loading.h"

namespace heddle {
namespace {

// Those of root.a.x, which with each queue above it uses `used`.
QueuePercentages percentages_of_x(const std::string& settings, const Resources& size,
                                  const Resources& used = {}) {
  const auto plan = plan_from_text("root.queues=a,b; root.a.queues=x,y;" + settings);
  std::vector<QueueAmounts> figures;
  for (const auto& [minimum, maximum] : compute_capacities(*plan, plan->tree, "", size)) {
    figures.push_back({.minimum = minimum, .maximum = maximum, .used = used});
  }
  return compute_queue_percentages(*plan, plan->tree, "", figures)[*plan->tree.find("root.a.x")];
}

const std::string kInPercent =
    "root.a.capacity=50; root.b.capacity=50; root.a.maximum-capacity=80;"
    "root.a.x.capacity=25; root.a.y.capacity=75; root.a.x.maximum-capacity=50";

TEST(QueuePercentages, ConfiguredOnesAreTheSameWithNodesAndWithout) {
  for (const Resources& size : {amounts(0, 0), amounts(8191, 7)}) {
    const QueuePercentages x = percentages_of_x(kInPercent, size);
    EXPECT_DOUBLE_EQ(x.capacity, 0.25);
    EXPECT_DOUBLE_EQ(x.maximum, 0.5);
    EXPECT_DOUBLE_EQ(x.absolute_capacity, 0.125);
    EXPECT_DOUBLE_EQ(x.absolute_maximum, 0.4);
    EXPECT_EQ(x.used, 0);
    EXPECT_FALSE(x.weight);
  }
}

TEST(QueuePercentages, UseIsOfTheGuaranteeAndOfThePartition) {
  // An eighth of 8,192 is 1,024.
  const QueuePercentages x = percentages_of_x(kInPercent, amounts(8192, 8), amounts(2048, 1));
  EXPECT_DOUBLE_EQ(x.used, 2);
  EXPECT_DOUBLE_EQ(x.absolute_used, 0.25);
}

TEST(QueuePercentages, WeightsAndAmountsGiveWhatTheyComeTo) {
  const QueuePercentages weighted = percentages_of_x(
      "root.a.capacity=1w; root.b.capacity=1w; root.a.x.capacity=3w; root.a.y.capacity=1w",
      amounts(8191, 7));
  EXPECT_EQ(weighted.weight, 3);
  EXPECT_DOUBLE_EQ(weighted.capacity, 0.75);
  EXPECT_DOUBLE_EQ(weighted.absolute_capacity, 0.375);

  const QueuePercentages absolute = percentages_of_x(
      "root.a.capacity=[memory=4096,vcores=4]; root.b.capacity=[memory=4096,vcores=4];"
      "root.a.x.capacity=[memory=1024,vcores=1]; root.a.y.capacity=[memory=1024,vcores=1];"
      "root.a.x.maximum-capacity=[memory=2048,vcores=2]",
      amounts(8192, 8));
  EXPECT_DOUBLE_EQ(absolute.capacity, 0.25);
  EXPECT_DOUBLE_EQ(absolute.absolute_capacity, 0.125);
  EXPECT_DOUBLE_EQ(absolute.absolute_maximum, 0.25);
}

TEST(QueuePercentages, TheFairSchedulersGoByTheMemoryOfTheFairShare) {
  const auto plan = plan_from_text("", "<allocations><queue name='a'/></allocations>");
  std::vector<QueueAmounts> figures(plan->tree.size(), {.maximum = amounts(8192, 8)});
  figures[1] = {.fair_share = amounts(2048, 8), .used = amounts(1024, 8)};
  const QueuePercentages a = compute_queue_percentages(*plan, plan->tree, "", figures)[1];
  EXPECT_DOUBLE_EQ(a.capacity, 0.25);
  EXPECT_DOUBLE_EQ(a.used, 0.5);
  const auto held =
      compute_application_percentages(*plan, amounts(1024, 1), figures[1], figures[0]);
  EXPECT_DOUBLE_EQ(held.of_queue, 0.5);
  EXPECT_DOUBLE_EQ(held.of_cluster, 0.125);
}

}  // namespace
}  // namespace heddle
