#include <gtest/gtest.h>

#include "actors/gateway/log_aggregation.h"

namespace heddle {
namespace {

TEST(LogReports, PastTheirLimitForgetTheOldestApplication) {
  LogReports reports(3);
  const ApplicationId older{1, 1};
  const ApplicationId newer{1, 2};
  const auto succeeded = [&reports](ApplicationId application) {
    return reports.counts_of(application, {}).at(static_cast<size_t>(LogStatus::succeeded));
  };
  for (const char* node : {"a:1", "b:1", "a:1"}) reports.take(older, node, LogStatus::succeeded);
  reports.take(newer, "a:1", LogStatus::succeeded);
  EXPECT_EQ(succeeded(older), 2);
  reports.take(newer, "b:1", LogStatus::succeeded);
  EXPECT_EQ(succeeded(older), 0);
  EXPECT_EQ(succeeded(newer), 2);
}

}  // namespace
}  // namespace heddle
