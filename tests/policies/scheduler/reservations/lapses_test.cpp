#include "tests/policies/scheduler/lower_parts.h"

namespace heddle::engine {
namespace {

TEST(Lapses, AReservationTakesItsContainerOutOfTheOrderUntilItIsClosed) {
  LowerParts p(kOneQueue);
  const Node& node = p.add_node(gib(8, 8));
  const PendingAsk& ask = p.ask(p.submit("a"), 1, gib(2));
  p.reservations.reserve(ask, node);
  EXPECT_EQ(p.first(), nullptr);
  EXPECT_EQ(ask.leaf().reserved, gib(2));
  p.reservations.close(*p.reservations.on(node).front());
  EXPECT_EQ(p.first(), &ask);
}

TEST(Lapses, AStallBarsTheQueueAndDoublesTheAsksPatience) {
  LowerParts p(kHalves + "root.a.maximum-capacity=50;");
  const Node& node = p.add_node(gib(8, 8));
  const PendingAsk& ask = p.ask(p.submit("a"), 1, gib(4));
  const Allocation& in_the_way = p.hold(*ask.application, node, gib(1));
  p.reservations.reserve(ask, ask.leaf());
  p.now = p.reservations.next_review().value();
  p.reservations.lapse_stalled();
  EXPECT_EQ(ask.reserved, 0);
  EXPECT_FALSE(p.reservations.may_reserve(ask.leaf()));
  EXPECT_EQ(ask.leaf().lasting, gib(1));
  p.ledger.remove(in_the_way);
  EXPECT_EQ(ask.leaf().lasting, Resources{});
  p.reservations.reserve(ask, ask.leaf());
  EXPECT_EQ(p.reservations.next_review(), p.now + 10min);
}

TEST(Lapses, AnOldContainerThatANodeReportsIsLastingAtOnce) {
  LowerParts p(kOneQueue);
  const Node& node = p.add_node(gib(8, 8));
  EXPECT_EQ(p.lasting.prospect_on(node).room, gib(8, 8));
  p.now -= 1h;
  p.hold(p.submit("a"), node, gib(2));
  p.now += 1h;
  EXPECT_EQ(p.lasting.prospect_on(node).room, gib(6, 7));
}

}  // namespace
}  // namespace heddle::engine
