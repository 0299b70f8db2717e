#include "actors/metrics/use_history.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace heddle {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using UseReader = wire::ClusterUse::Reader;

class UseHistoryTest : public testing::Test {
 protected:
  void sample(std::chrono::seconds at, int64_t pending, int64_t preemptions = 0,
              int64_t backlog = 0) {
    ASSERT_TRUE(history_.wants_sample(Time(at)));
    history_.add(Time(at), Message::make<wire::ClusterUse>([&](wire::ClusterUse::Builder out) {
                   out.setPendingContainers(pending);
                   out.setPreemptions(preemptions);
                   out.setSchedulerBacklog(backlog);
                 }));
  }

  wire::UseHistory::Reader last(std::chrono::seconds span) {
    written_ = Message::make<wire::UseHistory>([&](auto out) { history_.write(span, out); });
    return written_.as<wire::UseHistory>();
  }

  std::vector<int64_t> column(std::chrono::seconds span, int64_t (UseReader::*figure)() const) {
    std::vector<int64_t> values;
    for (const auto each : last(span).getSamples()) values.push_back((each.*figure)());
    return values;
  }

  UseHistory history_;
  Message written_;
};

TEST_F(UseHistoryTest, ASampleStandsForTheQuietTicksBeforeIt) {
  sample(101s, 1);
  EXPECT_FALSE(history_.wants_sample(Time(104s)));
  sample(117s, 7, /*preemptions=*/2, /*backlog=*/9);
  EXPECT_THAT(column(60s, &UseReader::getPendingContainers), ElementsAre(1, 7, 7, 7));
  EXPECT_THAT(column(60s, &UseReader::getPreemptions), ElementsAre(0, 2, 0, 0));
  EXPECT_THAT(column(60s, &UseReader::getSchedulerBacklog), ElementsAre(0, 0, 0, 9));
  EXPECT_EQ(last(60s).getFirstAt(), 100'000'000);
}

TEST_F(UseHistoryTest, ALongSpanHasLongerStepsThatLoseNoPreemption) {
  for (int64_t tick = 0; tick <= 10 * 720; ++tick) sample(tick * 5s, tick, /*preemptions=*/tick);
  EXPECT_EQ(last(6h).getStepSeconds(), 60);
  EXPECT_EQ(column(6h, &UseReader::getPreemptions), std::vector<int64_t>(360, 12));
  EXPECT_EQ(column(6h, &UseReader::getPendingContainers).back(), 7200);
}

TEST_F(UseHistoryTest, KeepsOnlyItsSpan) {
  for (int64_t tick = 0; tick <= 10 * 720; ++tick) sample(tick * 5s, tick);
  EXPECT_EQ(time_from_micros(last(10h).getFirstAt()), Time(4h));
}

}  // namespace
}  // namespace heddle
