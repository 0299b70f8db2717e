#include <fmt/format.h>

#include "policies/shares/measure.h"
#include "tests/policies/scheduler/random_cluster.h"

namespace heddle {
namespace {

std::string all_reasons(RandomCluster& cluster, ApplicationId id) {
  return to_string(id) + " in " + cluster.jobs.at(id).queue + "\n" + cluster.s.why(id);
}

Features features_of(uint64_t seed) {
  return {.preemption = seed % 2 == 1, .over_allocation = seed % 3 == 1};
}

template <class Check>
void churn(RandomCluster& cluster, int rounds, Check check) {
  for (int round = 0; round < rounds && !testing::Test::HasFailure(); ++round) {
    for (int events = cluster.dice.between(1, 4); events > 0; --events) cluster.disturb();
    check(cluster.pass_until_idle());
  }
}

bool has_reason(RandomCluster& cluster, ApplicationId id, std::string_view code) {
  return std::ranges::count(cluster.s.scheduler.why(id, cluster.s.now), code, &WaitReason::code) >
         0;
}

// RandomCluster itself checks the ledger, each node's room and each maximum after every pass.
TEST(Properties, TheLedgerBalancesAndPendingIsWhatWasAskedAndNotGranted) {
  for_each_seed([](uint64_t seed) {
    RandomCluster cluster(seed, features_of(seed));
    const auto pending = [&] {
      return cluster.figures("root", "").pending_containers +
             cluster.figures("root", "gpu").pending_containers;
    };
    const int64_t hoarded = pending();
    churn(cluster, 150, [&](const Decisions&) {
      int64_t asked = hoarded;
      for (const auto& [id, job] : cluster.jobs) {
        for (const auto& [ask_id, ask] : job.asks) asked += ask.count;
      }
      EXPECT_EQ(pending(), asked);
    });
  });
}

// why() looks at every node, and a reload rebuilds every index, so neither trusts the parking.
TEST(Properties, NothingThatCouldBeServedStaysWaiting) {
  for_each_seed([](uint64_t seed) {
    RandomCluster cluster(seed, features_of(seed));
    churn(cluster, 150, [&](const Decisions& decisions) {
      if (decisions.next_pass && *decisions.next_pass <= cluster.s.now + 1s) return;
      std::string reasons;
      for (const auto& [id, job] : cluster.jobs) reasons += all_reasons(cluster, id) + "\n";
      EXPECT_EQ(reasons.find("\nawaiting_turn:"), std::string::npos) << reasons;
      if (reasons.find("\nreserved:") != std::string::npos || !cluster.dice.chance(20)) return;
      cluster.s.scheduler.set_plan(cluster.s.plan);
      cluster.history.clear();
      const Decisions afresh = cluster.pass_until_idle();
      EXPECT_EQ(afresh.grants.size() + afresh.promotions.size(), 0) << cluster.history << "\n"
                                                                    << reasons;
    });
  });
}

TEST(Properties, EveryAskThatCanRunDoesOnceContainersEndAndThenNothingTicks) {
  for_each_seed([](uint64_t seed) {
    RandomCluster cluster(seed, features_of(seed));
    churn(cluster, 80, [](const Decisions&) {});
    for (int steps = 0;; ++steps) {
      ASSERT_LT(steps, 20'000);
      const std::optional<Time> next_pass = cluster.pass_until_idle().next_pass;
      if (cluster.containers.empty() && !next_pass) break;
      if (cluster.containers.empty()) {
        cluster.s.now = *next_pass;
      } else {
        cluster.release(cluster.dice.pick(cluster.containers).first);
      }
    }
    for (const auto& [id, job] : cluster.jobs) {
      for (const char* code : {"cluster_full", "user_limit", "reserved", "awaiting_turn"}) {
        EXPECT_FALSE(has_reason(cluster, id, code)) << code;
      }
    }
  });
}

TEST(Properties, AnApplicationThatAsksForItsHeadroomGetsIt) {
  int64_t promised = 0;
  for_each_seed([&](uint64_t seed) {
    RandomCluster cluster(seed, {});
    for (int trial = 0; trial < 5; ++trial) {
      churn(cluster, 30, [](const Decisions&) {});
      cluster.withdraw_all_asks();
      cluster.submit();
      auto& [id, job] = *cluster.jobs.rbegin();
      job.blacklist = {cluster.dice.pick(cluster.s.nodes).host};
      if (cluster.dice.chance(25)) job.blacklist.emplace_back("/west");
      cluster.s.scheduler.set_blacklist(id, job.blacklist);
      cluster.pass_until_idle();
      const int64_t count = cluster.s.scheduler.view(id)->headroom[kMemory] / 1024;
      const Ask ask = cluster.s.ask(id, count, gib(1));
      job.asks[ask.id] = ask;
      cluster.pass_until_idle();
      EXPECT_EQ(cluster.s.held(id), count) << all_reasons(cluster, id);
      promised += count;
    }
  });
  EXPECT_GT(promised, 0);
}

// GPUs are few and containers many, so that rounding moves the limit by hundreds of containers.
TEST(Properties, HeadroomStopsExactlyWhereAFallingUserLimitDoes) {
  for_each_seed([](uint64_t seed) {
    Dice dice(seed);
    const int capacity = dice.between(10, 90);
    const int percent = dice.between(10, 70);
    const int factor = dice.between(1, 3);
    Scenario s(kDominant + kWithGpus +
               fmt::format("root.queues=a,b; root.a.capacity={}; root.b.capacity={};"
                           "root.a.minimum-user-limit-percent={}; root.a.user-limit-factor={};"
                           "root.a.user-settings.ana.weight={};",
                           capacity, 100 - capacity, percent, factor, dice.chance(50) ? 1 : 0.5));
    const int size = dice.between(2000, 4000);
    s.add_nodes(1, gib(size, size, dice.between(2, 9)));
    for (const char* user : {"bo", "cy"}) {
      const auto other = s.run("a", 1, gib(dice.between(1, size / 4), 1, dice.between(0, 1)), user);
      if (dice.chance(50)) s.ask(other, 1, gib(2 * size));
    }
    const auto ana = s.submit("a", "ana");
    const ApplicationView view = s.scheduler.view(ana).value();
    const int64_t free = size - s.figures("a").partitions[0].used[kMemory] / 1024;
    const int64_t offered =
        std::min({view.user_limit[kMemory] / 1024, view.user_limit[kVcores], free});
    s.ask(ana, offered, gib(1));
    s.pass();
    EXPECT_EQ(view.headroom[kMemory] / 1024, s.held(ana));
  });
}

TEST(Properties, TheSameEventsGiveTheSameDecisions) {
  for_each_seed([](uint64_t seed) {
    RandomCluster first(seed, features_of(seed));
    RandomCluster second(seed, features_of(seed));
    churn(first, 60, [](const Decisions&) {});
    churn(second, 60, [](const Decisions&) {});
    EXPECT_EQ(first.history, second.history);
  });
}

using Step = Preemption::Step;

// A run with steady demand is short, and the cases that matter are rare.
constexpr uint64_t kSteadySeeds = 300;

// Fills the cluster one application at a time, so that early ones borrow what later ones are due.
// Demand is then steady: no container ends but a victim, which is asked for again.
template <class Check>
void preempt_until_quiet(uint64_t seed, Check check) {
  RandomCluster cluster(seed, {.preemption = true});
  for (int applications = 0; applications < 8; ++applications) {
    cluster.submit();
    cluster.ask();
    cluster.ask();
    cluster.s.scheduler.set_recovering(true);
    cluster.pass_until_idle();
    cluster.s.now += 1s;
  }
  cluster.s.scheduler.set_recovering(false);
  const size_t containers = cluster.containers.size();
  size_t victims = 0;
  for (int passes = 0; !testing::Test::HasFailure(); ++passes) {
    ASSERT_LT(passes, 500) << "The scheduler never falls quiet.";
    const Decisions decisions = cluster.pass_until_idle();
    const std::set<ContainerId> taken = cluster.taken;
    check(cluster, decisions);
    victims += taken.size();
    ASSERT_LE(victims, 2 * containers) << "Preemption does not stop.";
    for (const ContainerId victim : taken) cluster.replace(victim);
    if (taken.empty() && !decisions.next_pass) return;
    if (taken.empty()) cluster.s.now = *decisions.next_pass;
  }
}

TEST(PreemptionLaws, TheRoomOfEachVictimGoesToTheApplicationNamed) {
  int victims = 0;
  for_each_seed(
      [&](uint64_t seed) {
        std::set<ApplicationId> owed;
        preempt_until_quiet(seed, [&](RandomCluster& cluster, const Decisions& decisions) {
          for (const Grant& grant : decisions.grants) owed.erase(grant.application);
          for (const ApplicationId id : std::exchange(owed, {}))
            ADD_FAILURE() << all_reasons(cluster, id);
          for (const Preemption& preemption : decisions.preemptions) {
            if (preemption.step != Step::taken) continue;
            owed.insert(preemption.beneficiary);
            ++victims;
          }
        });
      },
      4 * kSteadySeeds);
  EXPECT_GT(victims, 0);
}

// Checked as a victim is taken, with those taken before it gone.
void expect_floor_kept(RandomCluster& cluster, const Preemption& preemption,
                       const std::set<ContainerId>& gone) {
  const Container& victim = cluster.containers.at(preemption.victim);
  const std::string& path = cluster.jobs.at(victim.application).queue;
  const std::string& label = cluster.node_of(victim).label;
  if (const auto position = cluster.s.plan->tree.find(path)) {
    EXPECT_TRUE(cluster.s.plan->tree[*position].preemption.preemptable);
  }
  if (path == cluster.jobs.at(preemption.beneficiary).queue || label != victim.label()) return;
  const PartitionFigures queue = cluster.figures(path, label);
  Resources kept = queue.used - victim.size();
  for (const ContainerId id : gone) {
    const Container& other = cluster.containers.at(id);
    if (cluster.jobs.at(other.application).queue == path && other.label() == label &&
        cluster.node_of(other).label == label) {
      kept -= other.size();
    }
  }
  const Resources& floor = cluster.fair ? queue.fair_share : queue.minimum;
  const engine::Measure measure(cluster.s.plan->calculator,
                                cluster.s.scheduler.partition_sizes().at(label));
  size_t type = measure.dominant_type(queue.used);
  if (cluster.fair && floor[type] == 0) type = kMemory;
  if (kept[type] >= floor[type]) return;
  // Fractions of a container are given up only by a queue that is above its floor, and only to a
  // side that is below its own.
  EXPECT_GT(kept[type] + victim.size()[type], floor[type]) << path << ", type " << type;
  std::string side = cluster.jobs.at(preemption.beneficiary).queue;
  while (!path.starts_with(side.substr(0, side.rfind('.') + 1))) side.resize(side.rfind('.'));
  const PartitionFigures gainer = cluster.figures(side, label);
  EXPECT_LT(gainer.used[kMemory], (cluster.fair ? gainer.fair_share : gainer.minimum)[kMemory])
      << side;
}

TEST(PreemptionLaws, NoQueueIsPushedBelowItsFloorAndProtectedOnesLoseNothing) {
  for_each_seed([](uint64_t seed) {
    RandomCluster cluster(seed, {.preemption = true});
    churn(cluster, 200, [&](const Decisions& decisions) {
      std::set<ContainerId> gone;
      for (const Preemption& preemption : decisions.preemptions) {
        if (preemption.step != Step::taken) continue;
        expect_floor_kept(cluster, preemption, gone);
        gone.insert(preemption.victim);
      }
      for (const ContainerId victim : gone) cluster.release(victim);
    });
  });
}

// One ask on one full node, where the best choice can be worked out directly.
TEST(PreemptionLaws, VictimsAreTheCheapestAndNoneIsSuperfluous) {
  for_each_seed([](uint64_t seed) {
    Dice dice(seed);
    Scenario s("root.queues=a,b; root.a.capacity=0; root.b.capacity=100;" + kUnpacedPreemption);
    s.add_nodes(1, gib(32));
    std::map<ContainerId, std::pair<bool, int>> standing;  // Master, then priority.
    for (int free = 32; free > 0; s.wait(1s)) {
      const int size = dice.between(1, std::min(free, 4));
      const std::pair rank{standing.size() == 2, dice.between(0, 2)};
      s.ask(s.submit("a", "ana", rank.second), 1, gib(size), {.master = rank.first});
      standing[s.pass().grants.at(0).id] = rank;
      free -= size;
    }
    const int64_t wanted = dice.between(1, 32);
    s.run("b", 1, gib(wanted));
    s.wait(5s);
    int64_t freed = 0;
    int64_t smallest = INT64_MAX;
    std::pair dearest{false, 0};
    for (const Preemption& preemption : s.preemptions) {
      const int64_t size = s.scheduler.find(preemption.victim)->size()[kMemory] / 1024;
      freed += size;
      smallest = std::min(smallest, size);
      dearest = std::max(dearest, standing.at(preemption.victim));
    }
    int64_t cheaper = 0;
    for (const auto& [id, rank] : standing) {
      if (rank < dearest) cheaper += s.scheduler.find(id)->size()[kMemory] / 1024;
    }
    EXPECT_GE(freed, wanted);
    EXPECT_LT(freed - smallest, wanted);
    EXPECT_LT(cheaper, wanted);
  });
}

TEST(PreemptionLaws, AVictimHasItsFullNoticeAndIsSparedIfTheNeedPasses) {
  int spared = 0;
  for_each_seed([&](uint64_t seed) {
    RandomCluster cluster(seed, {.preemption = true});
    std::map<ContainerId, Time> warned;
    const auto follow = [&](const Decisions& decisions) {
      for (const Preemption& preemption : decisions.preemptions) {
        if (preemption.step == Step::warned) {
          EXPECT_TRUE(warned.emplace(preemption.victim, cluster.s.now).second);
          continue;
        }
        ASSERT_TRUE(warned.contains(preemption.victim));
        if (preemption.step == Step::taken) {
          EXPECT_GE(cluster.s.now, warned.at(preemption.victim) + 15s);
        }
        spared += preemption.step == Step::spared ? 1 : 0;
        warned.erase(preemption.victim);
      }
    };
    churn(cluster, 120, follow);
    cluster.withdraw_all_asks();
    follow(cluster.pass_until_idle());
    for (const auto& [victim, since] : warned) EXPECT_FALSE(cluster.containers.contains(victim));
  });
  EXPECT_GT(spared, 0);
}

TEST(PreemptionLaws, ItStopsUnderSteadyDemandAndNeverStartsWhereFreeRoomWouldServe) {
  for_each_seed(
      [](uint64_t seed) {
        preempt_until_quiet(seed, [](RandomCluster& cluster, const Decisions& decisions) {
          for (const Preemption& preemption : decisions.preemptions) {
            if (preemption.step != Step::warned) continue;
            const auto waits_for = [&](const char* code) {
              return has_reason(cluster, preemption.beneficiary, code);
            };
            EXPECT_TRUE(waits_for("cluster_full") || waits_for("queue_maximum") ||
                        waits_for("user_limit"))
                << preemption.explanation
                << cluster.s.scheduler.why(preemption.beneficiary, cluster.s.now).front().message;
          }
        });
      },
      kSteadySeeds);
}

}  // namespace
}  // namespace heddle
