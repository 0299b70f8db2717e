#include "policies/forecast/preview.h"

#include <cstdlib>

#include "tests/policies/scheduler/random_cluster.h"

namespace heddle {
namespace {

constexpr Duration kPreviewed = 200s;

const SchedulerSnapshot::PendingAsk& ask_in(const SchedulerSnapshot& snapshot,
                                            SchedulerSnapshot::AskName name) {
  for (const SchedulerSnapshot::Application& application : snapshot.applications) {
    for (const SchedulerSnapshot::PendingAsk& pending : application.asks) {
      if (application.spec.id == name.application && pending.ask.id == name.id) return pending;
    }
  }
  throw std::out_of_range("The snapshot lacks the ask.");
}

struct Happenings {
  std::set<ContainerId> victims;
  std::map<uint32_t, int64_t> starts;  // By application.

  void add(const ForeseenOutcome& outcome) {
    for (const ForeseenVictim& victim : outcome.victims) victims.insert(victim.container.id);
    for (const ForeseenStart& start : outcome.starts) {
      starts[start.application.id.sequence] += start.containers;
    }
  }
};

// Lets the real scheduler run on as a preview assumes. Absent if a master is taken, or if the loser
// of a container wants no more of its kind: what is asked for next is then anybody's guess.
std::optional<Happenings> let_it_happen(RandomCluster& cluster) {
  const auto before = cluster.containers;
  const std::set<ContainerId> already_taken = cluster.taken;
  const Time end = cluster.s.now + kPreviewed;
  while (true) {
    for (const ContainerId id : std::set(cluster.taken)) {
      const Container& lost = cluster.containers.at(id);
      const RandomCluster::Job& job = cluster.jobs.at(lost.application);
      const auto ask = job.asks.find(lost.ask);
      if (lost.master() || (!job.finished && (ask == job.asks.end() || ask->second.count == 0))) {
        return std::nullopt;
      }
      cluster.replace(id);
    }
    const auto next = cluster.pass_until_idle().next_pass;
    if (!cluster.taken.empty()) continue;
    if (!next || *next > end) break;
    cluster.s.now = *next;
  }
  Happenings seen;
  for (const auto& [id, container] : before) {
    if (!cluster.containers.contains(id) && !already_taken.contains(id)) seen.victims.insert(id);
  }
  for (const auto& [id, container] : cluster.containers) {
    if (!before.contains(id)) ++seen.starts[container.application.sequence];
  }
  return seen;
}

TEST(Preview, OnRandomClustersItForeseesWhatTheRealSchedulerThenDoes) {
  const char* wanted = std::getenv("HEDDLE_SEEDS");
  // With fewer, too few would preempt or start anything.
  const uint64_t seeds = std::max(150ULL, wanted != nullptr ? std::stoull(wanted) : 1500);
  uint64_t with_victims = 0;
  uint64_t with_starts = 0;
  for (uint64_t seed = 1; seed <= seeds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomCluster cluster(seed, {.preemption = seed % 4 != 0, .over_allocation = seed % 3 == 1});
    for (int round = cluster.dice.between(30, 90); round > 0; --round) {
      cluster.dice.chance(20) && !cluster.jobs.empty() ? cluster.ask() : cluster.disturb();
      cluster.pass_until_idle();
    }
    const SchedulerSnapshot snapshot = cluster.s.scheduler.snapshot(cluster.s.now);
    EXPECT_EQ(Scheduler(snapshot).audit(), std::vector<std::string>{});

    const RandomPlan next(cluster.dice, cluster.fair, cluster.features);
    const Preview preview =
        preview_change(snapshot, {plan_from_text(next.settings, next.allocations)}, kPreviewed);
    const bool reloads = seed % 5 != 0;
    if (reloads) cluster.s.reload(next.settings, next.allocations);
    const std::optional<Happenings> seen = let_it_happen(cluster);
    if (!seen) continue;
    Happenings foreseen;
    foreseen.add(preview.anyway);
    foreseen.add(reloads ? preview.caused : preview.averted);
    EXPECT_EQ(foreseen.victims, seen->victims);
    EXPECT_EQ(foreseen.starts, seen->starts);
    with_victims += seen->victims.empty() ? 0 : 1;
    with_starts += seen->starts.empty() ? 0 : 1;
  }
  EXPECT_GT(with_victims, seeds / 20);
  EXPECT_GT(with_starts, seeds / 5);
}

TEST(Preview, APreemptionUnderNoticeHappensAnywayAndAChangeCanAvertIt) {
  Scenario s(kHalves + kUnpacedPreemption);
  s.add_nodes(1, gib(8, 8));
  s.run("a", 8, gib(1));
  const ApplicationId late = s.run("b", 2, gib(1));
  s.wait(5s);
  ASSERT_EQ(s.count(Preemption::Step::warned), 2);

  const Preview same = preview_change(s.scheduler.snapshot(s.now), {s.plan}, 1h);
  EXPECT_TRUE(same.queue_changes.empty() && same.caused.victims.empty());
  ASSERT_EQ(same.anyway.victims.size(), 2);
  // The notice is not given afresh.
  EXPECT_EQ(s.now + same.anyway.victims[0].after, s.preemptions[0].deadline);

  const Preview off = preview_change(s.scheduler.snapshot(s.now), {plan_from_text(kHalves)}, 1h);
  EXPECT_EQ(off.averted.victims.size(), 2);
  ASSERT_EQ(off.averted.starts.size(), 1);
  EXPECT_EQ(off.averted.starts[0].application.id, late);
  EXPECT_TRUE(off.anyway.victims.empty());
}

TEST(Preview, InTheCopyAReservationKeepsItsPatienceThoughItsAsksHasGrown) {
  Scenario s(kHalves);
  s.add_nodes(2, gib(4));
  s.add_nodes(6, gib(2));
  const ApplicationId small = s.run("a", 999, gib(1));
  s.run("b", 2, gib(4));
  s.wait(10min);
  for (const NodeId node : {NodeId{0}, NodeId{1}}) {
    s.scheduler.release(s.scheduler.containers_on(node).at(0).id);
    s.wait(3min);
  }
  ASSERT_EQ(s.held(small), 19);

  Scheduler copy(s.scheduler.snapshot(s.now));
  const SchedulerSnapshot of_copy = copy.snapshot(s.now);
  ASSERT_EQ(of_copy.reservations.size(), 1);
  EXPECT_EQ(ask_in(of_copy, of_copy.reservations[0].ask).patience, 10min);
  EXPECT_EQ(copy.pass(s.now, SIZE_MAX).next_pass, s.now + 2min);
  s.wait(2min);
  EXPECT_EQ(s.held(small), 20);
}

TEST(Preview, TheCopyKnowsSinceWhenEachContainerHasWaited) {
  Scenario s(kOneQueue);
  const ApplicationId application = s.submit("a");
  Ask ask = s.ask(application, 1, gib(1));
  s.wait(1min);
  ask.count = 3;
  s.scheduler.set_ask(application, ask, s.now);

  const SchedulerSnapshot of_copy = Scheduler(s.scheduler.snapshot(s.now)).snapshot(s.now);
  const auto& batches = ask_in(of_copy, {application, ask.id}).batches;
  ASSERT_EQ(batches.size(), 2);
  EXPECT_EQ(std::pair(batches[0].since, batches[0].count), std::pair(s.now - 1min, int64_t{1}));
  EXPECT_EQ(std::pair(batches[1].since, batches[1].count), std::pair(s.now, int64_t{2}));
}

TEST(Preview, AMasterOnAnExcludedNodeTakesItsAttemptWithItAndIsAskedForAgain) {
  Scenario s(kOneQueue);
  s.add_nodes(1, gib(1, 1));
  const ApplicationId application = s.run("a", 1, gib(1), "ana", {.master = true});
  s.add_nodes(1, gib(8, 8));
  s.ask(application, 3, gib(1));
  s.pass();
  const auto without_n0 = [](const NodeSpec& node) {
    return node.host == "n0" ? std::nullopt : std::optional(node);
  };
  const Preview preview = preview_change(s.scheduler.snapshot(s.now), {s.plan, without_n0}, 1h);
  ASSERT_EQ(preview.caused.victims.size(), 4);
  EXPECT_EQ(preview.caused.victims[0].reason, "node_excluded");
  EXPECT_EQ(preview.caused.victims[3].reason, "master_lost");
  ASSERT_EQ(preview.caused.starts.size(), 1);
  EXPECT_EQ(preview.caused.starts[0].containers, 1);
}

}  // namespace
}  // namespace heddle
