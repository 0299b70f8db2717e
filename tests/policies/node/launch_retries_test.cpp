#include "policies/node/launch_retries.h"

#include <gtest/gtest.h>

namespace heddle {
namespace {

using namespace std::chrono_literals;

TEST(LaunchRetries, TriesASilentLauncherFiveTimesFortySecondsApart) {
  LaunchRetries retries(Time{});
  EXPECT_EQ(retries.still_unlisted(Time{39s}), LaunchRetries::Step::wait);
  for (const auto at : {40s, 80s, 120s, 160s}) {
    EXPECT_EQ(retries.still_unlisted(Time{at}), LaunchRetries::Step::send_again);
  }
  EXPECT_EQ(retries.still_unlisted(Time{200s}), LaunchRetries::Step::unanswered);
}

TEST(LaunchRetries, RepeatsATransientFailureAtOnceAndReportsTheLastAfterOneMoreList) {
  LaunchRetries retries(Time{});
  for (int repeat = 0; repeat < 4; ++repeat) {
    retries.take_answer("not ready", true, Time{});
    EXPECT_EQ(retries.still_unlisted(Time{}), LaunchRetries::Step::send_again);
  }
  retries.take_answer("still not ready", true, Time{});
  EXPECT_EQ(retries.still_unlisted(Time{}), LaunchRetries::Step::wait);
  EXPECT_EQ(retries.still_unlisted(Time{}), LaunchRetries::Step::not_listed);
  EXPECT_EQ(retries.failure(), "still not ready");
}

}  // namespace
}  // namespace heddle
