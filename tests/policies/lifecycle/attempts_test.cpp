#include "policies/lifecycle/attempts.h"

#include <gtest/gtest.h>

#include "policies/model/exit_status.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;
using Outcome = Attempts::Outcome;

// One application, with a limit of two attempts and a master's expiry of 100 s.
class AttemptsTest : public testing::Test {
 protected:
  void submit(AttemptState first = AttemptState::scheduled) {
    attempts_ = std::make_unique<Attempts>(ApplicationId{1, 7}, application_, rules_,
                                           std::vector<Attempt>{{.state = first}}, now_);
  }
  void start_master(std::string_view node = "a:1") {
    ASSERT_TRUE(attempts_->master_allocated({++last_container_}, node, "", now_));
    attempts_->master_launched(now_);
    attempts_->master_registered("host", 1, "url");
  }
  Outcome master_exits(int32_t status) {
    return attempts_->master_exited({last_container_}, status, "", now_);
  }
  Outcome run_master_that_exits(int32_t status, std::string_view node = "a:1") {
    start_master(node);
    return master_exits(status);
  }
  const ApplicationStatus& status() const { return application_.status(); }
  AttemptState state() const { return attempts_->current().state; }

  Time now_{1000s};
  AttemptRules rules_{.max_attempts = 2, .master_expiry = 100s, .most_diagnostics_characters = 500};
  ApplicationLifecycle application_{{}};
  std::unique_ptr<Attempts> attempts_;
  uint64_t last_container_ = 0;
};

TEST_F(AttemptsTest, AMasterThatUnregistersEndsTheApplicationBeforeItExits) {
  submit();
  start_master();
  EXPECT_EQ(status().state, ApplicationState::running);
  attempts_->master_unregistered(FinalStatus::failed, "bad input", "history", now_);
  EXPECT_EQ(status().state, ApplicationState::finished);
  EXPECT_EQ(status().final_status, FinalStatus::failed);
  EXPECT_EQ(attempts_->advance(now_), Outcome::continues);
  EXPECT_EQ(state(), AttemptState::finishing);
  EXPECT_EQ(master_exits(1), Outcome::ended);
  EXPECT_EQ(state(), AttemptState::finished);
  EXPECT_EQ(attempts_->current().diagnostics, "bad input");
}

TEST_F(AttemptsTest, TheSecondFailureFailsTheApplication) {
  submit();
  EXPECT_EQ(run_master_that_exits(0), Outcome::replaced);
  EXPECT_EQ(status().state, ApplicationState::accepted);
  EXPECT_EQ(attempts_->current().number, 2U);
  EXPECT_EQ(run_master_that_exits(3), Outcome::ended);
  EXPECT_EQ(status().state, ApplicationState::failed);
  EXPECT_EQ(status().diagnostics,
            "It failed 2 times, which is its limit. In appattempt_1_0007_000002: Its master " +
                container_name({1, 7}, {2}, 2) +
                " on a:1 ended with status 3 before it unregistered.");
}

TEST_F(AttemptsTest, AMasterThatTheClusterTookUsesUpNoAttempt) {
  rules_.max_attempts = 1;
  submit();
  for (const int32_t status : {exit_status::kPreempted, exit_status::kAborted,
                               exit_status::kDisksFailed, exit_status::kKilledByManager}) {
    EXPECT_EQ(run_master_that_exits(status), Outcome::replaced) << status;
  }
  EXPECT_TRUE(attempts_->nodes_to_avoid().empty());
  EXPECT_EQ(run_master_that_exits(exit_status::kOverMemory), Outcome::ended);
}

TEST_F(AttemptsTest, OnlyFailuresWithinTheValidityIntervalCount) {
  rules_.failure_validity = 60s;
  submit();
  EXPECT_EQ(run_master_that_exits(1), Outcome::replaced);
  now_ += 61s;
  EXPECT_EQ(run_master_that_exits(1), Outcome::replaced);
  now_ += 60s;
  EXPECT_EQ(run_master_that_exits(1), Outcome::ended);
}

TEST_F(AttemptsTest, ASilentMasterExpiresATenthLate) {
  submit();
  EXPECT_FALSE(attempts_->expiry());
  start_master();
  attempts_->master_called(now_ + 50s);
  // 50 s until its last call, 100 s of expiry, and 10 s in which its node may be declared lost.
  EXPECT_EQ(attempts_->expiry(), now_ + 160s);
  EXPECT_EQ(attempts_->advance(now_ + 159s), Outcome::continues);
  EXPECT_EQ(attempts_->advance(now_ + 160s), Outcome::replaced);
  EXPECT_TRUE(attempts_->all().front().counts_as_failure);
}

TEST_F(AttemptsTest, AKillStandsWhateverTheMasterDoesNext) {
  submit();
  start_master();
  application_.kill("Killed by ana.", now_);
  EXPECT_EQ(master_exits(1), Outcome::continues);
  EXPECT_EQ(attempts_->advance(now_), Outcome::ended);
  EXPECT_EQ(state(), AttemptState::killed);
  EXPECT_EQ(status().diagnostics, "Killed by ana.");
}

TEST_F(AttemptsTest, TheExitOfAnEarlierMasterIsIgnored) {
  submit();
  start_master();
  EXPECT_EQ(attempts_->fail("Failed by ana.", now_), Outcome::replaced);
  start_master();
  EXPECT_EQ(attempts_->master_exited({1}, 1, "", now_), Outcome::continues);
  EXPECT_FALSE(attempts_->master_allocated({9}, "b:1", "", now_));
  EXPECT_EQ(state(), AttemptState::running);
}

TEST_F(AttemptsTest, AnUnmanagedMasterHasOneAttempt) {
  rules_.unmanaged = true;
  submit(AttemptState::launched);
  EXPECT_EQ(attempts_->advance(now_ + 110s), Outcome::ended);
  EXPECT_EQ(status().state, ApplicationState::failed);
}

TEST_F(AttemptsTest, ContainersPassToTheNextMasterOnlyIfTheyAreKept) {
  for (const bool keeps : {false, true}) {
    rules_.keeps_containers = keeps;
    submit();
    run_master_that_exits(1);
    EXPECT_EQ(attempts_->owns_containers_of(1), keeps);
    EXPECT_TRUE(attempts_->owns_containers_of(2));
  }
}

TEST_F(AttemptsTest, TheNextMasterAvoidsTheLatestFailureFirst) {
  rules_.max_attempts = 9;
  submit();
  for (const char* node : {"a:1", "b:1", "c:1", "a:1"}) run_master_that_exits(1, node);
  EXPECT_EQ(attempts_->nodes_to_avoid(), (std::vector<std::string>{"a:1", "c:1", "b:1"}));
  const Fraction fifth{Fraction::kOne / 5};
  EXPECT_TRUE(avoids_too_many_nodes(3, 15, fifth));
  EXPECT_FALSE(avoids_too_many_nodes(3, 16, fifth));
  EXPECT_FALSE(avoids_too_many_nodes(3, 3, std::nullopt));
}

TEST_F(AttemptsTest, OldAttemptsLoseTheirDetailsAndStillCount) {
  rules_.max_attempts = 103;
  submit();
  for (int failure = 0; failure < 102; ++failure) run_master_that_exits(1);
  EXPECT_EQ(attempts_->all()[1].diagnostics, "");
  EXPECT_NE(attempts_->all()[2].diagnostics, "");
  EXPECT_EQ(attempt_of({2}, attempts_->masters()), 2U);
  EXPECT_EQ(run_master_that_exits(1), Outcome::ended);
}

}  // namespace
}  // namespace heddle
