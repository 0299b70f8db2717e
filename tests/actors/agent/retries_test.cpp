#include "actors/agent/supervisor/retries.h"

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>

#include "actors/agent/supervisor/small_files.h"
#include "policies/model/exit_status.h"
#include "tests/actors/agent/hadoop_node.h"

namespace heddle {
namespace {

struct Retrying : HadoopNode {
  using Policy = hadoop::pb::RetryPolicy;

  Retrying() { machine_settings.hadoop.least_retry_interval = {}; }

  // The script has the number of its run in $run.
  Context counting(const std::string& script, Policy::When when, int most) {
    std::filesystem::remove(folder.path / "runs");
    Context context =
        running("cd " + folder.path.string() + "; echo >> runs; run=$(wc -l < runs)\n" + script);
    context.mutable_retry_policy()->set_when(when);
    context.mutable_retry_policy()->set_most_retries(most);
    return context;
  }
  size_t runs() const { return read_small_file(folder.path / "runs").size(); }
};

TEST_F(Retrying, AProgramRunsAgainAsOftenAsItsPolicyAllows) {
  boot();
  EXPECT_EQ(output_of(start(counting("test $run = 3; echo $run", Policy::ON_ANY_FAILURE, -1))),
            "3\n");
  EXPECT_EQ(outcome(start(counting("exit $run", Policy::ON_ANY_FAILURE, 2))).exit_status, 3);
  EXPECT_EQ(outcome(start(counting("exit $run", Policy::NEVER, 2))).exit_status, 1);
  Context listed = counting("exit $run", Policy::ON_LISTED_STATUSES, 9);
  for (const int status : {1, 0, 2, 4}) listed.mutable_retry_policy()->add_statuses(status);
  EXPECT_EQ(outcome(start(listed)).exit_status, 3);
  EXPECT_EQ(outcome(start(counting("exit 137", Policy::ON_ANY_FAILURE, 2))).exit_status, 137);
  EXPECT_EQ(runs(), 1U);
}

TEST_F(Retrying, RetriesGoOnWithoutTheAgent) {
  boot();
  const uint64_t id = start(counting(until_gate() + "test $run = 2", Policy::ON_ANY_FAILURE, 1));
  wait_until_running(id);
  halt();
  open_gate();
  EXPECT_TRUE(eventually([&] { return runs() == 2; }));
  boot();
  EXPECT_EQ(outcome(id).exit_status, 0);
}

TEST_F(Retrying, AStopEndsThePause) {
  machine_settings.hadoop.least_retry_interval = std::chrono::hours(1);
  boot();
  const uint64_t id =
      start(counting("echo $LOG_DIRS > logs-at; exit 5", Policy::ON_ANY_FAILURE, 1));
  const std::string errors = line_in("logs-at") + "/prelaunch.err";
  EXPECT_TRUE(
      eventually([&] { return read_small_file(errors).find("status 5") != std::string::npos; }));
  tell(stop_order(id, exit_status::kPreempted));
  EXPECT_EQ(outcome(id).exit_status, exit_status::kPreempted);
  EXPECT_EQ(runs(), 1U);
}

TEST(RetryWindow, OnlyRecentRestartsCount) {
  const RetryPolicy policy{.most = 1, .window_ms = 1000};
  const auto at = [](int ms) {
    return std::chrono::steady_clock::time_point(std::chrono::milliseconds(5000 + ms));
  };
  Retries retries;
  EXPECT_TRUE(retries.take(policy, W_EXITCODE(1, 0), at(0)));
  EXPECT_FALSE(retries.take(policy, W_EXITCODE(1, 0), at(900)));
  EXPECT_FALSE(retries.take(policy, W_EXITCODE(0, SIGTERM), at(1100)));
  EXPECT_TRUE(retries.take(policy, W_EXITCODE(0, SIGSEGV), at(1100)));
}

}  // namespace
}  // namespace heddle
