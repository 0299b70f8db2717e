#include "policies/scheduler/preemption/preemptor.h"

#include "policies/scheduler/preemption/between_queues.h"
#include "tests/policies/scheduler/lower_parts.h"

namespace heddle::engine {
namespace {

// Queue a holds all of one node, and b asks for a quarter of it.
struct StarvedQueue : LowerParts {
  StarvedQueue() : LowerParts(kHalves + kUnpacedPreemption) {
    const Node& node = add_node(gib(4, 4));
    const Application& holder = submit("a");
    for (int held = 0; held < 4; ++held) newest = &hold(holder, node, gib(1));
    waiting = &ask(submit("b"), 1, gib(1));
  }

  Claims claims{nodes, accounts, ledger, reservations, now};
  Preemptor preemptor{{queues, accounts, ledger, asks, chooser, capacities, reservations, now},
                      nodes,
                      ledger,
                      claims};
  const Allocation* newest = nullptr;
  const PendingAsk* waiting = nullptr;
};

TEST(Preemptor, ADryRunFindsTheVictimAndLeavesNothingBehind) {
  StarvedQueue p;
  {
    Round round = p.preemptor.dry_run();
    SideTable<bool> beyond_preemption;
    plan_between_queues(round, p.partition(), beyond_preemption);
    ASSERT_EQ(round.trial().placements().size(), 1);
    EXPECT_EQ(round.trial().placements()[0].victims, std::vector{p.newest});
  }
  EXPECT_FALSE(p.newest->leaving);
  EXPECT_TRUE(p.claims.take_notices().empty());
}

TEST(Preemptor, ARoundCommitsItsTrialAsAClaimAndThenWaitsForTheDeadline) {
  StarvedQueue p;
  EXPECT_TRUE(p.preemptor.run());
  EXPECT_EQ(p.claims.take_notices().at(0).victim, p.newest->id);
  EXPECT_EQ(p.reservations.of(*p.waiting).at(0)->cause, PreemptionCause::queue_guarantee);
  EXPECT_EQ(p.preemptor.next_due(), p.now + 15s);
  p.now += 15s;
  p.preemptor.run();
  EXPECT_EQ(p.claims.take_notices().at(0).step, Preemption::Step::taken);
}

TEST(Preemptor, CancellingAClaimWithdrawsAWarningThatHasNotGoneOut) {
  StarvedQueue p;
  p.preemptor.run();
  p.claims.cancel(*p.reservations.of(*p.waiting).at(0));
  EXPECT_FALSE(p.newest->leaving);
  EXPECT_TRUE(p.claims.take_notices().empty());
  EXPECT_EQ(p.preemptor.next_due(), p.now + 3s);
}

}  // namespace
}  // namespace heddle::engine
