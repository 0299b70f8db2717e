#include "policies/scheduler/queues/queues.h"

#include "tests/policies/scheduler/scenario.h"

namespace heddle::engine {
namespace {

TEST(Queues, CountsAnApplicationAsRunningOnlyWhileNoLimitHoldsIt) {
  Queues queues(plan_from_text(kHalves));
  const auto counts = [&] {
    return std::pair<int, int>(queues.root().running_applications,
                               queues.root().waiting_applications);
  };
  const Application& application = queues.add({{1, 1}, "root.b", "ana"});
  EXPECT_EQ(counts(), std::pair(0, 1));
  queues.set_phase(application, Application::Phase::admitted);
  EXPECT_EQ(counts(), std::pair(1, 0));
  queues.take_changed_positions();
  queues.count_waiting_master(application, 1);
  EXPECT_EQ(counts(), std::pair(0, 1));
  EXPECT_EQ(queues.take_changed_positions(),
            (absl::btree_set<size_t>{0, application.leaf->position}));
}

TEST(Queues, AQueueThatThePlanLacksIsDrainedOnceItsLastApplicationLeaves) {
  Queues queues(plan_from_text(kOneQueue));
  const Application& application = queues.add({{1, 1}, "root.gone", "ana"});
  const Queue& leaf = *application.leaf;
  EXPECT_FALSE(queues.is_drained(leaf));
  queues.leave(application);
  ASSERT_TRUE(queues.is_drained(leaf));
  const uint64_t changes = queues.tree_changes();
  queues.remove(leaf);
  EXPECT_GT(queues.tree_changes(), changes);
  EXPECT_EQ(queues.take_removed_paths(), std::vector<std::string>{"root.gone"});
}

}  // namespace
}  // namespace heddle::engine
