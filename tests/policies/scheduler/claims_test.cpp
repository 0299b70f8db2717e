#include "tests/policies/scheduler/scenario.h"

// Preemptions that are under way at the same time, or that events overtake.
namespace heddle {
namespace {

const std::string kParentAndSibling =
    "root.queues=p,c; root.p.capacity=50; root.c.capacity=50; root.p.queues=a,b;"
    "root.p.a.capacity=20; root.p.b.capacity=80; root.p.a.user-limit-factor=-1;" +
    kUnpacedPreemption;

TEST(Claims, OneThatLacksOnlyRoomInItsQueueIsServedWhenAnyContainerThereEnds) {
  Scenario s(kParentAndSibling + "root.p.maximum-capacity=50");
  s.add_nodes(2, gib(4));
  const auto a = s.run("p.a", 4, gib(1), "ana", {.hosts = {"n0"}, .strict_locality = true});
  const auto b = s.run("p.b", 1, gib(1), "bo", {.hosts = {"n1"}, .strict_locality = true});
  s.wait(5s);
  EXPECT_EQ(s.count(Preemption::Step::warned), 1);
  s.complete(a);
  EXPECT_EQ(s.held(b), 1);
  EXPECT_EQ(s.count(Preemption::Step::spared), 1);
}

TEST(Claims, WhatAParentsLeavesTakeFromEachOtherLaterDoesNotUndoOneAgainstTheParent) {
  Scenario s(kParentAndSibling);
  s.add_nodes(1, gib(20));
  s.run("p.a", 20, gib(1));
  const auto c = s.run("c", 10, gib(1));
  s.wait(5s);
  const auto b = s.run("p.b", 4, gib(1));
  s.wait(10s);
  EXPECT_EQ(s.count(Preemption::Step::warned), 14);
  EXPECT_EQ(s.held(c), 10);
  s.wait(10s);
  EXPECT_EQ(s.held(b), 4);
  EXPECT_EQ(s.count(Preemption::Step::spared), 0);
}

TEST(Claims, OneThatLacksOnlyRoomUnderItsUsersLimitWaitsForItsVictim) {
  Scenario s("root.queues=a,b; root.a.capacity=50; root.b.capacity=50;" + kUnpacedPreemption +
             kPreemptionKey + "intra-queue-preemption.enabled=true");
  s.add_nodes(1, gib(16));
  const auto low = s.run("a", 9, gib(1));
  const auto high = s.submit("a", "ana", 5);
  s.ask(high, 1, gib(1));
  s.wait(5s);
  EXPECT_EQ(s.held(high), 0);
  s.wait(1min);
  EXPECT_EQ(s.held(high), 1);
  EXPECT_EQ(s.held(low), 8);
}

// The user may hold 4 GiB. Counting the large claim against the small one would put it over that.
TEST(Claims, ALaterOneThatOvershootsTheUsersLimitDoesNotUndoAnEarlierOne) {
  Scenario s(kParentAndSibling + "root.p.a.capacity=50; root.p.b.capacity=50");
  s.add_nodes(1, gib(16));
  s.run("p.a", 16, gib(1));
  const auto b = s.submit("p.b");
  s.ask(b, 1, gib(1));
  s.ask(b, 1, gib(5));
  s.ask(s.submit("p.b", "bo"), 1, gib(2));  // So that the leaf is due both at once.
  s.wait(20s);
  EXPECT_EQ(s.held(b), 2);
  EXPECT_EQ(s.count(Preemption::Step::spared), 0);
}

// The first ask lacks only room under the parent's maximum, and takes the newest container, on n0.
// The second needs all of n0's vcores. Its own victim leaves enough under the maximum for both.
TEST(Claims, AVictimThatItsOwnNoLongerNeedsGoesToOneOnItsNode) {
  Scenario s(kParentAndSibling + kDominant +
             "root.p.maximum-capacity=50;"
             "root.p.b.user-limit-factor=-1;"
             "root.p.a.capacity=0; root.p.b.capacity=100");
  s.add_nodes(1, gib(8, 8));
  s.add_nodes(1, gib(8, 24));
  const Ask on_n0{.hosts = {"n0"}, .strict_locality = true};
  s.run("p.a", 1, gib(7, 1), "ana", on_n0);
  s.wait(1min);
  s.run("p.a", 1, gib(1, 1), "ana", on_n0);
  s.ask(s.submit("p.b"), 1, gib(1, 1), {.hosts = {"n1"}, .strict_locality = true});
  const auto second = s.run("p.b", 1, gib(6, 8), "ana", on_n0);
  s.wait(20s);
  EXPECT_EQ(s.held(second), 1);
}

// The last ask takes one victim, and the GiB that the two of the ask before it leave over.
TEST(Claims, OneWhoseVictimsHaveGoneDoesNotWaitForLaterOnesThatShareTheirs) {
  Scenario s(kHalves + kDominant + kUnpacedPreemption);
  s.add_nodes(1, gib(12, 12));
  s.run("a", 12, gib(1));
  const auto first = s.run("b", 1, gib(1));
  s.wait(5s);
  const auto later = s.submit("b");
  s.ask(later, 1, gib(1, 2));
  s.ask(later, 1, gib(2, 1));
  s.wait(10s);
  EXPECT_EQ(s.count(Preemption::Step::warned), 4);
  EXPECT_EQ(s.held(first), 1);
  s.wait(10s);
  EXPECT_EQ(s.held(later), 2);
}

}  // namespace
}  // namespace heddle
