#include "policies/scheduler/nodes/nodes.h"

#include "tests/policies/scheduler/scenario.h"

namespace heddle::engine {
namespace {

TEST(Nodes, EachChangeOfRoomUpdatesTheIndexAndTheSums) {
  Queues queues(plan_from_text(kOneQueue));
  const Application& application = queues.add({{1, 1}, "root.a", "ana"});
  Nodes nodes(queues);
  const Node& node = nodes.set({.name = "n0:1", .host = "n0", .capacity = gib(8, 8)});
  const Partition& partition = *node.partition;
  const ShapeSet large = nodes.acquire_shape(partition, gib(6));
  EXPECT_TRUE(nodes.take_changes(partition).reshaped);
  EXPECT_EQ(nodes.next_to_revisit(), &node);
  EXPECT_NE(partition.by_free_room.anywhere() & large, 0);
  EXPECT_EQ(nodes.usable_by(application, partition).slots, 8);

  nodes.count_reservation(node, gib(4), 1);
  EXPECT_EQ(partition.by_free_room.anywhere() & large, 0);
  EXPECT_EQ(nodes.usable_by(application, partition).slots, 0);
  EXPECT_EQ(nodes.next_to_revisit(), nullptr);

  nodes.count_reservation(node, gib(4), -1);
  EXPECT_NE(partition.by_free_room.anywhere() & large, 0);
  EXPECT_EQ(nodes.next_to_revisit(), &node);
}

TEST(Nodes, ARecoveredAttemptChangesTheMaximumsOnlyWhileANodeIsLate) {
  Queues queues(plan_from_text(kOneQueue));
  Nodes nodes(queues);
  const Partition& partition = nodes.partition("");
  const auto recover = [&](uint32_t number) {
    nodes.take_changes(partition);
    queues.add({.id = {1, number}, .queue = "root.a", .recovered_attempt = true});
    return nodes.take_changes(partition).resized;
  };
  EXPECT_FALSE(recover(1));
  nodes.set({.name = "n0:1", .capacity = gib(8, 8), .reported = false});
  EXPECT_EQ(partition.unreported, gib(8, 8));
  EXPECT_TRUE(recover(2));
}

}  // namespace
}  // namespace heddle::engine
