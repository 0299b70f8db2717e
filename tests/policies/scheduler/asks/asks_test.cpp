#include "tests/policies/scheduler/lower_parts.h"

namespace heddle::engine {
namespace {

TEST(Asks, TheOldestContainerIsGrantedFirstAndTheNewestWithdrawnFirst) {
  LowerParts p(kOneQueue);
  const Application& application = p.submit("a");
  const PendingAsk& ask = p.ask(application, 1, gib(1));
  const AskId id = ask.id;
  p.now += 1min;
  p.asks.raise(ask, 4, p.now);
  p.asks.lower(ask, 2);
  EXPECT_EQ(ask.leaf().pending, gib(2, 2));
  EXPECT_EQ(p.asks.take_one(ask), 1min);
  EXPECT_EQ(p.asks.oldest_wait(*application.leaf), p.now);
  EXPECT_EQ(p.asks.take_one(ask), 0min);
  EXPECT_EQ(p.asks.find(application, id), nullptr);
  EXPECT_EQ(p.asks.grants_of_idle(application, id), 2);
}

TEST(Asks, AMasterCompetesOnlyOnceItIsCleared) {
  LowerParts p(kOneQueue);
  p.add_node(gib(8, 8));
  const PendingAsk& master = p.ask(p.submit("a"), 1, gib(1), {.master = true});
  EXPECT_EQ(p.first(), nullptr);
  EXPECT_EQ(p.accounts.master_reviews().pop(), &master.leaf());
  p.asks.clear_master(master);
  EXPECT_EQ(p.first(), &master);
}

TEST(ParkedAsks, AParkedAskIsOutOfTheOrderUntilItsTimeComes) {
  LowerParts p(kOneQueue);
  p.add_node(gib(8, 8));
  const PendingAsk& ask = p.ask(p.submit("a"), 1, gib(1));
  ParkedAsks& parked = p.asks.parked();
  parked.park_for_locality(ask.entry(), p.now + 1s);
  parked.wake_due(p.now);
  EXPECT_EQ(p.first(), nullptr);
  EXPECT_EQ(parked.next_wake(), p.now + 1s);
  parked.wake_due(p.now + 1s);
  EXPECT_EQ(p.first(), &ask);
  EXPECT_TRUE(parked.empty());
}

}  // namespace
}  // namespace heddle::engine
