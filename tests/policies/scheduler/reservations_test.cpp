#include "tests/policies/scheduler/scenario.h"

namespace heddle {
namespace {

// How many of `small`'s containers end, each at once replaceable, before `large` starts.
int completions_until_started(Scenario& s, ApplicationId small, ApplicationId large) {
  int completions = 0;
  for (; s.held(large) == 0 && completions < 100; ++completions) s.complete(small);
  return completions;
}

TEST(Reservations, SmallContainersDoNotStarveALargeOneOnTheNodes) {
  Scenario s(kHalves);
  s.add_nodes(2, gib(4));
  const auto small = s.run("a", 999, gib(1));
  const auto large = s.run("b", 1, gib(4));
  EXPECT_EQ(s.figures("b").partitions[0].reserved, Resources{});
  s.complete(small);
  EXPECT_EQ(s.figures("b").partitions[0].reserved, gib(4));
  EXPECT_EQ(completions_until_started(s, small, large), 6);
  EXPECT_EQ(s.held(small), 4);
  EXPECT_FALSE(s.next_pass);
}

TEST(Reservations, NorUnderTheQueuesMaximum) {
  Scenario s(kHalves + "root.a.maximum-capacity=50; root.a.ordering-policy=fair");
  s.add_nodes(2, gib(8));
  const auto small = s.run("a", 999, gib(1));
  const auto large = s.run("a", 1, gib(4));
  EXPECT_EQ(completions_until_started(s, small, large), 4);
}

TEST(Reservations, NorUnderTheMaximumWhenTheNodesAreFullToo) {
  Scenario s(kHalves + "root.a.maximum-capacity=50; root.a.ordering-policy=fair");
  s.add_nodes(4, gib(4));
  const auto small = s.run("a", 999, gib(1));
  const auto other = s.run("b", 999, gib(1));
  const auto large = s.run("a", 1, gib(4));
  for (int turn = 0; turn < 12 && s.held(large) == 0; ++turn) {
    s.complete(small);
    s.complete(other);
  }
  EXPECT_EQ(s.held(large), 1);
}

TEST(Reservations, NorUnderTheUsersLimit) {
  Scenario s(
      "root.queues=a,b; root.a.capacity=25; root.b.capacity=75; root.a.ordering-policy=fair");
  s.add_nodes(2, gib(8));
  const auto small = s.run("a", 999, gib(1));
  const auto large = s.run("a", 1, gib(4));
  EXPECT_EQ(completions_until_started(s, small, large), 1);
}

TEST(Reservations, NorOneThatMayUseOnlyOneHost) {
  Scenario s(kHalves);
  s.add_nodes(2, gib(2));
  const auto small = s.run("a", 999, gib(1));
  const auto large = s.run("b", 1, gib(2), "bo", {.hosts = {"n1"}, .strict_locality = true});
  EXPECT_EQ(completions_until_started(s, small, large), 4);
  EXPECT_EQ(s.hosts_of(large), "n1");
}

TEST(Reservations, NorOneAmongHundredsOfSizes) {
  Scenario s(kHalves);
  s.add_nodes(1, gib(4));
  const auto hoarder = s.submit("a");
  for (int size = 100; size < 300; ++size) s.ask(hoarder, 1, gib(size));
  const auto small = s.run("a", 999, gib(1));
  const auto large = s.run("b", 1, gib(4));
  EXPECT_EQ(completions_until_started(s, small, large), 4);
}

TEST(Reservations, ALaterAskReservesNothingAgainstAnEarlierOne) {
  Scenario s(kOneQueue);
  s.add_nodes(1, gib(4));
  const auto small = s.run("a", 10, gib(1));
  s.run("a", 1, gib(4));
  s.complete(small, 6);
  EXPECT_EQ(s.held(small), 4);
}

TEST(Reservations, AnotherNodeWithRoomServesItAndFreesTheFirst) {
  Scenario s(kHalves);
  s.add_nodes(1, gib(4));
  const auto small = s.run("a", 999, gib(1));
  const auto large = s.run("b", 1, gib(4));
  s.complete(small);
  s.add_nodes(1, gib(4));
  s.pass();
  EXPECT_EQ(s.hosts_of(large), "n1");
  EXPECT_EQ(s.held(small), 4);
}

TEST(Reservations, AnAskThatWaitsForAGpuKeepsNoMoreThanItsOwnSize) {
  Scenario s(kOneQueue + kWithGpus);
  s.add_nodes(1, gib(8, 8, 1));
  s.run("a", 5, gib(2, 1, 1));
  EXPECT_EQ(s.held(s.run("a", 99, gib(1))), 4);
}

TEST(Reservations, NoneIsMadeThatCouldOnlyBeMetOnceAMasterEnds) {
  Scenario s(kHalves);
  s.add_nodes(1, gib(4));
  const auto job = s.run("a", 1, gib(1), "ana", {.master = true});
  s.run("b", 1, gib(4));
  s.ask(job, 3, gib(1));
  s.pass();
  EXPECT_EQ(s.held(job), 4);
}

TEST(Reservations, OneThatComesNoNearerLapsesAndIsMadeAgainWithMorePatience) {
  Scenario s(kHalves);
  s.add_nodes(1, gib(4));
  const auto small = s.run("a", 999, gib(1));
  const auto large = s.run("b", 1, gib(4));
  s.wait(1h);
  s.complete(small);
  EXPECT_EQ(s.held(small), 3);
  s.wait(5min);
  EXPECT_EQ(s.held(small), 4);
  EXPECT_FALSE(s.next_pass);
  s.wait(5min);
  s.complete(small, 3);
  s.wait(9min);
  s.complete(small);
  EXPECT_EQ(s.held(large), 1);
}

TEST(Reservations, NoneStaysBehindAServiceOnANodeOrUnderAMaximumUntilThatEnds) {
  for (const int nodes : {1, 4}) {
    Scenario s(kHalves + (nodes == 1 ? "" : "root.a.maximum-capacity=25"));
    s.add_nodes(nodes, gib(4));
    const auto service = s.run("a", 1, gib(1));
    const auto large = s.run("a", 1, gib(4));
    const auto small = s.run("a", 999, gib(1));
    EXPECT_EQ(s.held(small), 0);
    s.wait(5min);
    for (int minute = 0; minute < 60; ++minute) {
      ASSERT_EQ(s.held(small), 3);
      s.wait(1min);
      s.complete(small, 3);
    }
    s.finish(service);
    EXPECT_EQ(completions_until_started(s, small, large), 3);
  }
}

TEST(Reservations, OneApplicationKeepsAQuarterAllKeepHalfAndThoseThatStallEndTogether) {
  Scenario s(kHalves);
  s.add_nodes(8, gib(4));
  s.run("a", 8, gib(1));
  s.run("a", 8, gib(4));
  const auto small = s.run("a", 999, gib(1));
  EXPECT_EQ(s.figures("a").partitions[0].reserved_containers, 2);
  for (int job = 0; job < 8; ++job) s.run("b", 1, gib(4));
  s.complete(small, 18);
  EXPECT_EQ(s.held(small), 12);
  s.wait(5min);
  EXPECT_EQ(s.held(small), 24);
}

TEST(Reservations, AnAskThatCannotUseTheNodeDoesNotStarveALaterOneOfItsSize) {
  Scenario s(kHalves);
  s.add_nodes(2, gib(4));
  const auto small = s.run("a", 999, gib(1));
  s.run("b", 1, gib(4), "bo", {.hosts = {"elsewhere"}, .strict_locality = true});
  const auto large = s.run("b", 1, gib(4));
  s.wait(30s);
  EXPECT_LE(completions_until_started(s, small, large), 7);
}

TEST(Reservations, OneThatHasItsRoomInTheQueueButNoNodeLapsesToo) {
  Scenario s(kHalves + "root.a.maximum-capacity=50");
  s.add_nodes(1, gib(4));
  s.add_nodes(2, gib(2));
  s.run("b", 1, gib(3));
  const auto small = s.submit("a");
  const auto first = s.run("a", 1, gib(1));
  s.ask(small, 1, gib(4));
  s.ask(small, 9, gib(1));
  s.pass();
  s.finish(first);
  EXPECT_EQ(s.held(small), 0);
  s.wait(5min);
  EXPECT_EQ(s.held(small), 4);
}

TEST(Reservations, NoneIsMadeWhileNodesHaveYetToReport) {
  Scenario s(kHalves);
  s.add_nodes(2, gib(4));
  const auto small = s.run("a", 999, gib(1));
  s.run("b", 1, gib(4));
  s.scheduler.set_recovering(true);
  s.complete(small);
  EXPECT_EQ(s.held(small), 8);
  s.scheduler.set_recovering(false);
  s.complete(small);
  EXPECT_EQ(s.figures("b").partitions[0].reserved, gib(4));
}

}  // namespace
}  // namespace heddle
