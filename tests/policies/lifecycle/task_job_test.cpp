#include "policies/lifecycle/task_job.h"

#include <gtest/gtest.h>

#include "policies/model/exit_status.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;

class TaskJobTest : public testing::Test {
 protected:
  static constexpr Time kSubmitted{100s};

  TaskJob job_of(uint32_t tasks, uint32_t retries, Duration delay = {}) {
    const auto spec = std::make_shared<const ContainerSpec>(ContainerSpec{.size = {{1024, 1}}});
    TaskJob job(application_, {{.count = tasks, .delay = delay, .spec = spec}}, retries);
    job.open_groups(kSubmitted);
    return job;
  }
  static Ask last_ask_of(TaskJob& job) {
    const auto updates = job.take_changes(false, kSubmitted);
    return updates.at(updates.size() - 1).ask;
  }
  static void run_one(TaskJob& job, std::string_view node, int32_t status) {
    const auto task = job.take_grant(job.tasks().waiting_asks().at(0), node, kSubmitted);
    job.take_exit({.task = task.value(), .node = node, .status = status, .when = kSubmitted});
  }

  ApplicationLifecycle application_{{.submitted = kSubmitted}};
};

TEST_F(TaskJobTest, ItSucceedsWithItsLastTask) {
  TaskJob job = job_of(2, 0);
  EXPECT_EQ(job.pending()[kMemory], 2048);
  run_one(job, "a:1", 0);
  EXPECT_EQ(application_.status().state, ApplicationState::running);
  run_one(job, "a:1", 0);
  EXPECT_EQ(application_.status().final_status, FinalStatus::succeeded);
}

TEST_F(TaskJobTest, ItRunsEveryTaskAndThenNamesTheFirstFailure) {
  TaskJob job = job_of(3, 0);
  for (const int32_t status : {0, 7, 8}) run_one(job, "a:1", status);
  EXPECT_EQ(application_.status().state, ApplicationState::failed);
  EXPECT_EQ(application_.status().diagnostics,
            "2 of 3 tasks failed. Task 1 on a:1 ended with status 7.");
}

TEST_F(TaskJobTest, AFailedDiskUsesUpARetry) {
  TaskJob job = job_of(1, 0);
  run_one(job, "a:1", exit_status::kDisksFailed);
  EXPECT_EQ(application_.status().state, ApplicationState::failed);
}

TEST_F(TaskJobTest, ARetryReturnsToItsNodeOnlyOnceTheSchedulerKnewToAvoidIt) {
  TaskJob job = job_of(1, 1);
  run_one(job, "a:1", 1);
  const Ask retry = last_ask_of(job);
  EXPECT_EQ(retry.avoided_nodes, std::vector<std::string>{"a:1"});
  EXPECT_FALSE(job.take_grant(retry.id, "a:1", kSubmitted));
  job.changes_acknowledged();
  EXPECT_EQ(last_ask_of(job).grants_seen, 1);
  EXPECT_EQ(job.take_grant(retry.id, "a:1", kSubmitted), 0U);
}

TEST_F(TaskJobTest, ADelayedGroupIsDatedFromItsOpening) {
  TaskJob job = job_of(1, 0, 30s);
  EXPECT_FALSE(job.has_changes());
  EXPECT_EQ(job.open_groups(kSubmitted + 29s), kSubmitted + 30s);
  EXPECT_FALSE(job.open_groups(kSubmitted + 45s));
  EXPECT_EQ(job.take_changes(true, kSubmitted + 45s).at(0).asked_at, kSubmitted + 30s);
}

TEST_F(TaskJobTest, AfterARestartARetryThatWasUsedStaysUsed) {
  TaskJob job = job_of(1, 1, 1s);
  job.restore(0, "a:1");
  job.take_exit({.node = "a:1", .status = 1});
  job.open_groups(kSubmitted + 1s);
  run_one(job, "b:1", 1);
  EXPECT_EQ(application_.status().state, ApplicationState::failed);
}

}  // namespace
}  // namespace heddle
