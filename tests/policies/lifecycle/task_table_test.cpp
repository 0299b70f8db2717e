#include "policies/lifecycle/task_table.h"

#include <gtest/gtest.h>

#include "policies/model/exit_status.h"

namespace heddle {
namespace {

constexpr AskId kOwnAsk{0};
constexpr AskId kGuaranteedAsk{1};

TaskTable one_task(uint32_t retries) {
  TaskTable tasks({1}, retries);
  tasks.open_group(0);
  return tasks;
}

TEST(TaskTable, AFailedTaskRunsOnceMoreForEachRetry) {
  TaskTable tasks = one_task(2);
  int runs = 0;
  for (; tasks.place(kOwnAsk); ++runs) tasks.end(0, 1);
  EXPECT_EQ(runs, 3);
  EXPECT_EQ(tasks.failed(), 1U);
  EXPECT_TRUE(tasks.done());
}

TEST(TaskTable, PreemptionAndALostNodeUseUpNoRetry) {
  TaskTable tasks = one_task(0);
  for (const int32_t status : {exit_status::kPreempted, exit_status::kAborted, 0}) {
    ASSERT_EQ(tasks.place(kOwnAsk), 0U);
    tasks.end(0, status);
  }
  EXPECT_EQ(tasks.succeeded(), 1U);
}

TEST(TaskTable, ATaskThatIsLostEveryTimeFailsInTheEnd) {
  TaskTable tasks = one_task(0);
  int runs = 0;
  for (; runs < 100 && tasks.place(kOwnAsk); ++runs) tasks.end(0, exit_status::kAborted);
  EXPECT_EQ(runs, 11);
  EXPECT_EQ(tasks.failed(), 1U);
}

TEST(TaskTable, ATaskEvictedTwiceWaitsForAGuarantee) {
  TaskTable tasks = one_task(0);
  for (int eviction = 0; eviction < 2; ++eviction) {
    ASSERT_EQ(tasks.place(kOwnAsk), 0U);
    tasks.end(0, exit_status::kEvicted);
  }
  EXPECT_EQ(tasks.waiting(kOwnAsk), 0);
  EXPECT_EQ(tasks.waiting(kGuaranteedAsk), 1);
  EXPECT_TRUE(TaskTable::insists_on_guarantee(kGuaranteedAsk));
}

TEST(TaskTable, AfterAReplayOnlyTasksNeverPlacedBeginToWait) {
  TaskTable tasks({3, 2}, 0);
  tasks.place_task(0);
  tasks.place_task(2);
  tasks.open_group(0);
  EXPECT_EQ(tasks.place(kOwnAsk), 1U);
  EXPECT_EQ(tasks.place(kOwnAsk), std::nullopt);
  tasks.open_group(1);
  EXPECT_EQ(tasks.place(AskId{2}), 3U);
}

}  // namespace
}  // namespace heddle
