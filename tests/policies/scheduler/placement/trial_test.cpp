#include "policies/scheduler/placement/trial.h"

#include "policies/scheduler/limits/queue_maximum.h"
#include "policies/scheduler/preemption/shortage.h"
#include "tests/policies/scheduler/lower_parts.h"

namespace heddle::engine {
namespace {

// Places as many of the ask's containers as the nodes and the maximums allow.
size_t place_all(LowerParts& p, Trial& trial, const PendingAsk& ask) {
  while (std::ssize(trial.placements()) < ask.count && !maximum_refusal(ask.leaf(), ask.need)) {
    const Node* node = p.chooser.any_node(ask.entry());
    if (node == nullptr) break;
    trial.place(ask.entry(), *node);
  }
  return trial.placements().size();
}

TEST(Trial, SearchesSeeWhatItHasPlacedAndNothingStaysWhenItEnds) {
  LowerParts p(kOneQueue);
  const Node& node = p.add_node(gib(6, 6));
  p.add_node(gib(6, 6));
  // The sum has room for three, but each node for only one.
  const PendingAsk& ask = p.ask(p.submit("a"), 3, gib(4));
  {
    Trial trial(p.ledger);
    EXPECT_EQ(place_all(p, trial, ask), 2);
    EXPECT_EQ(p.first(), nullptr);
  }
  EXPECT_EQ(node.free, gib(6, 6));
  EXPECT_EQ(p.first(), &ask);
}

TEST(Trial, LimitsAndTheOrderSeeWhatItHasPlaced) {
  LowerParts p(kHalves + "root.a.maximum-capacity=50;");
  p.add_node(gib(8, 8));
  const PendingAsk& of_a = p.ask(p.submit("a"), 8, gib(1));
  const PendingAsk& of_b = p.ask(p.submit("b"), 8, gib(1));
  Trial trial(p.ledger);
  EXPECT_EQ(place_all(p, trial, of_a), 4);
  trial.undo_last();
  EXPECT_FALSE(maximum_refusal(of_a.leaf(), of_a.need));
  EXPECT_EQ(p.first(), &of_b);
  trial.undo();
  EXPECT_EQ(p.first(), &of_a);
}

TEST(Trial, ACommittedPlacementIsCountedOnce) {
  LowerParts p(kOneQueue);
  const Node& node = p.add_node(gib(8, 8));
  const PendingAsk& ask = p.ask(p.submit("a"), 2, gib(3));
  Trial trial(p.ledger);
  ASSERT_EQ(place_all(p, trial, ask), 2);
  trial.commit([&](const Placement& placement) {
    p.reservations.reserve(*placement.entry->ask, *placement.node);
  });
  EXPECT_TRUE(trial.placements().empty());
  EXPECT_EQ(ask.reserved, 2);
  EXPECT_EQ(node.free, gib(2, 6));
}

TEST(Trial, VictimsMakeRoomOnlyInProspectAndAnInnerTrialLeavesTheOuterAsItWas) {
  LowerParts p(kHalves);
  const Node& node = p.add_node(gib(4, 4));
  const Allocation& victim = p.hold(p.submit("a"), node, gib(4));
  const PendingAsk& ask = p.ask(p.submit("b"), 3, gib(2));
  Trial trial(p.ledger);
  trial.place_after(ask.entry(), node, {&victim});
  EXPECT_EQ(p.chooser.any_node(ask.entry()), nullptr);
  EXPECT_FALSE(Shortage(ask, node).any());
  {
    Trial inner = trial.nested();
    inner.spare(victim);
    EXPECT_TRUE(Shortage(ask, node).on_node());
  }
  EXPECT_TRUE(victim.leaving);
  trial.undo();
  EXPECT_FALSE(victim.leaving);
}

}  // namespace
}  // namespace heddle::engine
