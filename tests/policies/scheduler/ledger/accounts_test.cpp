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

TEST(Ledger, PromotionMovesAContainerBetweenPoolsAndKeepsItsIndex) {
  LowerParts p(kOneQueue);
  const Node& node = p.add_node(gib(8, 8));
  const Allocation& held = p.hold(p.submit("a"), node, gib(2), ExecutionType::opportunistic);
  const uint32_t index = p.ledger.index_of(held.id).value();
  EXPECT_EQ(node.free, gib(8, 8));
  p.ledger.promote(held);
  EXPECT_EQ(node.free, gib(6, 7));
  EXPECT_EQ(p.accounts.root(p.partition().pool(PoolKind::opportunistic))->used, Resources{});
  EXPECT_EQ(p.ledger[index].account->pool->kind, PoolKind::guaranteed);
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
