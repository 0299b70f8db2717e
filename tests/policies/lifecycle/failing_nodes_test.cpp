#include "policies/lifecycle/failing_nodes.h"

#include <gmock/gmock.h>

#include <random>

namespace heddle {
namespace {

class FailingNodesTest : public testing::Test {
 protected:
  FailingNodesTest() {
    for (const char* node : {"a", "b", "c"}) nodes.placed(node);
  }
  void fail(const char* node, int times) {
    for (int i = 0; i < times; ++i) nodes.failed(node, now);
  }
  const std::vector<std::string>& avoided() {
    nodes.update(now);
    return nodes.avoided();
  }

  FailingNodes nodes;
  Time now{};
};

TEST_F(FailingNodesTest, ThreeFailuresSufficeWhereTasksSucceedElsewhere) {
  for (int i = 0; i < 8; ++i) nodes.succeeded("b");
  fail("a", 2);
  EXPECT_THAT(avoided(), testing::IsEmpty());
  fail("a", 1);
  EXPECT_THAT(avoided(), testing::ElementsAre("a"));
  nodes.succeeded("a");
  EXPECT_THAT(avoided(), testing::IsEmpty());
}

TEST_F(FailingNodesTest, ItTakesEightWhileTheOthersStillRun) {
  fail("a", 7);
  EXPECT_THAT(avoided(), testing::IsEmpty());
  fail("a", 1);
  EXPECT_THAT(avoided(), testing::ElementsAre("a"));
}

TEST_F(FailingNodesTest, AJobThatFailsEverywhereAvoidsNothing) {
  for (const char* node : {"a", "b"}) fail(node, 20);
  EXPECT_THAT(avoided(), testing::ElementsAre("a", "b"));
  fail("c", 1);
  EXPECT_THAT(avoided(), testing::IsEmpty());
}

TEST_F(FailingNodesTest, ANodeIsTriedAgainAfterTenMinutes) {
  fail("a", 8);
  ASSERT_THAT(avoided(), testing::ElementsAre("a"));
  now = nodes.next_lapse().value();
  EXPECT_EQ(now, Time{} + std::chrono::minutes(10));
  EXPECT_THAT(avoided(), testing::IsEmpty());
  fail("a", 1);
  EXPECT_THAT(avoided(), testing::ElementsAre("a"));
}

TEST_F(FailingNodesTest, TasksThatFailByChanceSeldomCostANode) {
  std::mt19937 random(1);
  int judged_bad = 0;
  for (int run = 0; run < 30'000; ++run) {
    const std::string node(1, static_cast<char>('a' + run % 3));
    random() % 2 == 0 ? nodes.succeeded(node) : nodes.failed(node, now);
    if (nodes.update(now) && !nodes.avoided().empty()) ++judged_bad;
  }
  EXPECT_LE(judged_bad, 3);
}

}  // namespace
}  // namespace heddle
