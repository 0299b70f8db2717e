#include "tests/policies/scheduler/scenario.h"

namespace heddle {
namespace {

// n0 in the east; n1 and n2 in the west.
void add_two_racks(Scenario& s) {
  s.add_nodes(1, gib(2), {.rack = "/east"});
  s.add_nodes(2, gib(2), {.rack = "/west"});
}

TEST(Placement, SpreadingGoesRoundTheNodesAndPackingFillsEachInTurn) {
  for (const auto& [choice, hosts] :
       {std::pair{"spread", "n0 n1 n2 n0"}, {"pack", "n0 n0 n1 n1"}}) {
    Scenario s(kOneQueue + "heddle.placement.node-choice=" + choice);
    s.add_nodes(3, gib(2));
    EXPECT_EQ(s.hosts_of(s.run("a", 4, gib(1))), hosts);
  }
}

TEST(Placement, AnAskWaitsForItsHostThenForItsRackThenGoesAnywhere) {
  Scenario s(kOneQueue);
  add_two_racks(s);
  const auto near = s.run("a", 3, gib(2), "ana", {.hosts = {"n2"}});
  EXPECT_EQ(s.hosts_of(near), "n2");
  s.wait(1s);
  EXPECT_EQ(s.hosts_of(near), "n2 n1");
  s.wait(1s);
  EXPECT_EQ(s.hosts_of(near), "n2 n1 n0");
  EXPECT_FALSE(s.next_pass);
}

TEST(Placement, RoomOnThePreferredHostEndsTheWaitAtOnce) {
  Scenario s(kOneQueue);
  add_two_racks(s);
  const auto first = s.run("a", 1, gib(2), "ana", {.hosts = {"n0"}});
  const auto second = s.run("a", 1, gib(2), "ana", {.hosts = {"n0"}});
  s.complete(first);
  EXPECT_EQ(s.hosts_of(second), "n0");
}

TEST(Placement, NothingIsWaitedForThatTheClusterLacks) {
  Scenario s(kOneQueue);
  add_two_racks(s);
  EXPECT_EQ(s.held(s.run("a", 1, gib(1), "ana", {.hosts = {"elsewhere"}})), 1);
}

TEST(Placement, TheOnlyRackIsNotWaitedForThoughTheHostIsUnknown) {
  Scenario s(kOneQueue);
  s.add_nodes(40, gib(1));
  const Ask like{
      .hosts = {"localhost"}, .racks = {"/default-rack"}, .host_counts = {30}, .rack_counts = {30}};
  EXPECT_EQ(s.held(s.run("a", 40, gib(1), "ana", like)), 40);
  EXPECT_FALSE(s.next_pass);
}

TEST(Placement, APlaceThatHasHadItsCountIsNoLongerPreferred) {
  Scenario s(kOneQueue);
  add_two_racks(s);
  const Ask like{.hosts = {"n2"}, .racks = {"/west"}, .host_counts = {1}, .rack_counts = {1}};
  EXPECT_EQ(s.hosts_of(s.run("a", 2, gib(1), "ana", like)), "n2 n0");
}

TEST(Placement, NorAllowedIfTheAskIsStrict) {
  Scenario s(kOneQueue);
  add_two_racks(s);
  const auto strict =
      s.run("a", 9, gib(1), "ana",
            {.hosts = {"n0", "n1", "n2"}, .strict_locality = true, .host_counts = {1, 0, 2}});
  s.wait(1h);
  EXPECT_EQ(s.hosts_of(strict), "n0 n2 n2");
}

TEST(Placement, CountsThatCrossAGrantAreLoweredByIt) {
  for (const int64_t count : {1, 2}) {
    Scenario s(kOneQueue);
    add_two_racks(s);
    const auto application = s.submit("a");
    Ask ask = s.ask(application, count, gib(1),
                    {.hosts = {"n0"}, .strict_locality = true, .host_counts = {1}});
    s.pass();
    ask.count = 3;
    ask.hosts = {"n0", "n1"};
    ask.host_counts = {1, 1};
    s.scheduler.set_ask(application, ask, s.now);
    s.pass();
    EXPECT_EQ(s.hosts_of(application), "n0 n1");
  }
}

TEST(Placement, AnAskWhosePlacesKeepChangingStillGainsByPreemption) {
  Scenario s(kHalves + kUnpacedPreemption);
  s.add_nodes(2, gib(4));
  s.run("a", 8, gib(1));
  const auto b = s.submit("b");
  Ask ask = s.ask(b, 2, gib(1));
  for (int second = 0; second < 20 && s.held(b) == 0; ++second) {
    ask.hosts = {s.nodes.at(second % 2).host};
    s.scheduler.set_ask(b, ask, s.now);
    s.wait(1s);
  }
  EXPECT_EQ(s.held(b), 2);
  EXPECT_EQ(s.count(Preemption::Step::warned), 2);
}

TEST(Placement, NoMoreIsPreemptedOnAHostThanAStrictAskWantsThere) {
  Scenario s(kHalves + kUnpacedPreemption);
  s.add_nodes(2, gib(4));
  s.run("a", 8, gib(1));
  s.run("b", 4, gib(1), "ana", {.hosts = {"n0"}, .strict_locality = true, .host_counts = {1}});
  s.wait(1h);
  EXPECT_EQ(s.count(Preemption::Step::warned), 1);
}

TEST(Placement, ABlacklistedRackIsLeftOutOnceThoughItsHostIsListedToo) {
  Scenario s(kOneQueue);
  add_two_racks(s);
  const auto application = s.submit("a");
  s.scheduler.set_blacklist(application, {"/west", "n1"});
  EXPECT_EQ(s.scheduler.view(application)->nodes, 1);
  EXPECT_EQ(s.scheduler.view(application)->headroom[kMemory], 2048);
  s.ask(application, 9, gib(1));
  s.pass();
  EXPECT_EQ(s.hosts_of(application), "n0 n0");
}

TEST(Placement, AnApplicationSeesReservesAndPreemptsOnlyItsKindOfNode) {
  Scenario s(kHalves + kUnpacedPreemption + kOverAllocation);
  s.add_nodes(1, gib(4, 4), {.traits = {NodeKind::stock}});
  s.add_nodes(2, gib(4, 4), {.takes_opportunistic = true});
  const auto b = s.submit("b", "ana", 0, NodeKind::stock);
  EXPECT_EQ(s.scheduler.view(b)->nodes, 1);
  EXPECT_EQ(s.scheduler.view(b)->headroom, gib(4, 4));
  const auto a = s.run("a", 12, gib(1));
  for (const Container& idle : s.scheduler.containers_of(a)) s.scheduler.observe(idle.id, 0, 0);
  s.ask(b, 3, gib(2));
  s.wait(1h);
  EXPECT_EQ(s.hosts_of(b), "n0 n0");
  EXPECT_EQ(s.count(Preemption::Step::warned), 4);
  s.ask(a, 99, gib(1), {.needs_guarantee = true});
  s.complete(a);
  EXPECT_EQ(s.figures("b").partitions[0].reserved, Resources{});
}

TEST(Placement, StrictLocalityWaitsForEverAndBlocksNobody) {
  Scenario s(kOneQueue);
  add_two_racks(s);
  const auto strict = s.run("a", 9, gib(2), "ana", {.racks = {"/west"}, .strict_locality = true});
  s.wait(1h);
  EXPECT_EQ(s.hosts_of(strict), "n1 n2");
  EXPECT_EQ(s.hosts_of(s.run("a", 9, gib(2))), "n0");
  s.add_nodes(1, gib(2), {.rack = "/west"});
  s.pass();
  EXPECT_EQ(s.held(strict), 3);
}

TEST(Placement, ABlacklistedHostIsUsedOnceItIsOffTheList) {
  Scenario s(kOneQueue);
  s.add_nodes(2, gib(1));
  const auto application = s.submit("a");
  s.scheduler.set_blacklist(application, {"n0"});
  s.ask(application, 2, gib(1));
  s.pass();
  EXPECT_EQ(s.hosts_of(application), "n1");
  s.scheduler.set_blacklist(application, {});
  s.pass();
  EXPECT_EQ(s.hosts_of(application), "n1 n0");
}

TEST(Placement, AnExclusiveLabelServesOnlyAsksThatNameIt) {
  Scenario s(kOneQueue + kGpuLabel);
  s.add_nodes(1, gib(2));
  s.add_nodes(1, gib(2), {.label = "gpu"});
  EXPECT_EQ(s.hosts_of(s.run("a", 9, gib(1))), "n0 n0");
  EXPECT_EQ(s.hosts_of(s.run("a", 9, gib(1), "ana", {.label = "gpu"})), "n1 n1");
}

TEST(Placement, ASharedLabelLendsIdleRoomAndServesItsOwnAsksFirst) {
  Scenario s(kOneQueue + kGpuLabel + "heddle.node-labels.non-exclusive=gpu");
  s.add_nodes(1, gib(2), {.label = "gpu"});
  const auto borrower = s.run("a", 9, gib(1));
  EXPECT_EQ(s.figures("a").partitions.at(1).borrowed, gib(2, 2));
  const auto owner = s.run("a", 1, gib(2), "ana", {.label = "gpu"});
  s.complete(borrower, 2);
  EXPECT_EQ(s.held(owner), 1);
}

TEST(Placement, ANodeThatTakesNoWorkStillCountsTowardTheClustersSize) {
  Scenario s(kOneQueue);
  s.add_nodes(1, gib(2), {.takes_work = false});
  const auto application = s.run("a", 1, gib(1));
  EXPECT_EQ(s.held(application), 0);
  EXPECT_EQ(s.figures("a").partitions[0].minimum[kMemory], 2048);
  s.nodes[0].takes_work = true;
  s.scheduler.set_node(s.nodes[0]);
  s.pass();
  EXPECT_EQ(s.held(application), 1);
}

TEST(Placement, EveryNodeOfALargeClusterIsFound) {
  Scenario s(kOneQueue);
  s.add_nodes(600, gib(1));
  const auto application = s.run("a", 999, gib(1));
  EXPECT_EQ(s.held(application), 600);
  for (const size_t node : {599, 0, 511, 512, 64}) {
    s.scheduler.release(s.scheduler.containers_on(static_cast<NodeId>(node)).at(0).id);
    EXPECT_EQ(s.pass().grants.at(0).node, static_cast<NodeId>(node));
  }
}

}  // namespace
}  // namespace heddle
