#include "policies/lifecycle/application_lifecycle.h"

#include <gtest/gtest.h>

namespace heddle {
namespace {

using namespace std::chrono_literals;

TEST(ApplicationLifecycle, ItKeepsItsFirstStartAcrossAttempts) {
  ApplicationLifecycle application({});
  application.start(Time{1s});
  EXPECT_EQ(application.status().state, ApplicationState::accepted);
  application.run(Time{2s});
  application.wait_for_next_attempt();
  application.run(Time{3s});
  EXPECT_EQ(application.status().state, ApplicationState::running);
  EXPECT_EQ(application.status().started, Time{1s});
}

TEST(ApplicationLifecycle, TheFirstEndStands) {
  ApplicationLifecycle application({});
  application.fail("first", Time{1s});
  const uint64_t revision = application.revision();
  application.kill("second", Time{2s});
  application.run(Time{3s});
  application.set_deadline(Time{4s});
  EXPECT_EQ(application.revision(), revision);
  EXPECT_EQ(application.status().final_status, FinalStatus::failed);
  EXPECT_EQ(application.status().diagnostics, "first");
}

TEST(ApplicationLifecycle, ItSettlesOnlyAfterItsEnd) {
  ApplicationLifecycle application({});
  application.settle();
  EXPECT_FALSE(application.status().settled);
  application.finish(FinalStatus::succeeded, "", Time{1s});
  application.settle();
  EXPECT_TRUE(application.status().settled);
}

TEST(ApplicationLifecycle, ItIsKilledAtTheEndOfItsLifetime) {
  ApplicationLifecycle application({.submitted = Time{10s}, .deadline = Time{20s}});
  application.set_deadline(Time{40s});
  EXPECT_EQ(application.enforce_lifetime(Time{39s}), Time{40s});
  EXPECT_FALSE(application.ended());
  EXPECT_FALSE(application.enforce_lifetime(Time{40s}));
  EXPECT_EQ(application.status().state, ApplicationState::killed);
  EXPECT_EQ(application.status().diagnostics, "Killed at the end of its lifetime of 30 s.");
}

}  // namespace
}  // namespace heddle
