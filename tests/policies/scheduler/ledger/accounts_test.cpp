#include <random>

#include "policies/scheduler/ledger/id_index.h"
#include "tests/policies/scheduler/lower_parts.h"

namespace heddle::engine {
namespace {

TEST(Accounts, AContainerMovesItsQueueBackInTheOrderAndItsEndMovesItForward) {
  LowerParts p(kHalves);
  const Node& node = p.add_node(gib(8, 8));
  const PendingAsk& of_a = p.ask(p.submit("a"), 5, gib(1));
  const PendingAsk& of_b = p.ask(p.submit("b"), 5, gib(1));
  EXPECT_EQ(p.first(), &of_a);
  const Allocation& held = p.hold(*of_a.application, node, gib(1));
  EXPECT_EQ(p.first(), &of_b);
  p.ledger.remove(held);
  EXPECT_EQ(p.first(), &of_a);
}

TEST(Accounts, OnlyAQueueThatSomethingWaitsUnderIsRevisited) {
  LowerParts p(kHalves);
  const Node& node = p.add_node(gib(8, 8));
  const Application& application = p.submit("a");
  p.ledger.remove(p.hold(application, node, gib(1)));
  EXPECT_EQ(p.accounts.next_to_revisit(), nullptr);

  const QueueAccount& leaf = p.accounts.of(*application.leaf, p.partition().guaranteed());
  p.accounts.set_waiter(leaf, Accounts::Waiter::reservation, true);
  p.ledger.remove(p.hold(application, node, gib(1)));
  EXPECT_EQ(p.accounts.next_to_revisit(), &leaf);
}

TEST(Ledger, PromotionMovesAContainerBetweenPoolsAndKeepsItsRecord) {
  LowerParts p(kOneQueue);
  const Node& node = p.add_node(gib(8, 8));
  const Allocation& held = p.hold(p.submit("a"), node, gib(2), ExecutionType::opportunistic);
  EXPECT_EQ(node.free, gib(8, 8));
  p.ledger.promote(held);
  EXPECT_EQ(node.free, gib(6, 7));
  EXPECT_EQ(p.accounts.root(p.partition().pool(PoolKind::opportunistic))->used, Resources{});
  EXPECT_EQ(p.ledger.find(held.id), &held);
  EXPECT_EQ(held.account->pool->kind, PoolKind::guaranteed);
}

// Some outlast many turns of the ring, and some are from another epoch.
TEST(IdIndex, FindsExactlyTheRecordsThatItHas) {
  struct Record {
    Key key;
    ContainerId id;
  };
  std::mt19937_64 random(1);
  Table<Record> table;
  IdIndex<Record> index(table);
  std::vector<const Record*> live;
  for (uint64_t number = 1; number <= 20'000; ++number) {
    Record& record = table.add();
    record.id = {ContainerId::first_of_epoch(random() % 10 == 0 ? 0 : 1).value + number};
    ASSERT_EQ(index.find(record.id), nullptr);
    index.add(record);
    live.push_back(&record);
    if (live.size() < number / 40) continue;
    std::swap(live[random() % live.size()], live.back());
    const ContainerId id = live.back()->id;
    ASSERT_EQ(index.find(id), live.back());
    index.remove(*live.back());
    table.remove(*live.back());
    live.pop_back();
    ASSERT_EQ(index.find(id), nullptr);
  }
  for (const Record* record : live) EXPECT_EQ(index.find(record->id), record);
}

TEST(Ledger, ItsAuditFindsATotalThatWasChangedBehindItsBack) {
  LowerParts p(kOneQueue);
  const Node& node = p.add_node(gib(8, 8));
  const Allocation& held = p.hold(p.submit("a"), node, gib(1, 0));
  p.nodes.count_container(node, held, {}, 1);
  EXPECT_EQ(p.audit(),
            std::vector<std::string>{
                "Node n0:1 has unallocated memory-mb recorded as 6144, but a recount gives 7168."});
  p.nodes.count_container(node, held, {}, -1);
}

}  // namespace
}  // namespace heddle::engine
