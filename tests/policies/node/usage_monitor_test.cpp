#include "policies/node/usage_monitor.h"

#include <gmock/gmock.h>

#include <deque>

#include "policies/model/exit_status.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// The node has 4096 MiB and 4 vcores, so it evicts past 3891 MiB and 3.96 vcores.
struct NodeUsage : testing::Test {
  static constexpr auto kGuaranteed = ExecutionType::guaranteed;
  static constexpr auto kOpportunistic = ExecutionType::opportunistic;

  // Starts container 1, 2... now.
  void start(ExecutionType execution, int64_t memory_mb = 1024, int64_t vcores = 1) {
    containers.push_back(
        {.id = {containers.size() + 1},
         .execution = execution,
         .spec = std::make_shared<ContainerSpec>(ContainerSpec{{{memory_mb, vcores}}})});
    samples.push_back({&containers.back(), now});
  }

  // A second later, containers 1, 2... use this much. Returns those that are to be stopped.
  std::vector<uint64_t> observe(const std::vector<Usage>& used) {
    for (size_t i = 0; i < used.size(); ++i) samples[i].used = used[i];
    stops = monitor.observe(samples, machine, now += 1s);
    std::vector<uint64_t> ids;
    for (const auto& [id, stop] : stops) {
      ids.push_back(id.value);
      samples[id.value - 1].is_stopping = true;
    }
    return ids;
  }

  UsageMonitor monitor{UsageSettings(), {{4096, 4}}};
  std::deque<Container> containers;
  std::vector<ContainerSample> samples;
  MemoryPressure machine;
  StopRequests stops;
  Time now{};
};

TEST_F(NodeUsage, HoldsAPeakForItsWindow) {
  start(kGuaranteed);
  observe({{900}});
  for (int second = 1; second <= 5; ++second) observe({{100}});
  EXPECT_EQ(monitor.take_unreported_peaks().at(0).second.memory_mb, 900);
  observe({{100}});
  EXPECT_EQ(monitor.take_unreported_peaks().at(0).second.memory_mb, 100);
  observe({{110}});
  EXPECT_FALSE(monitor.has_unreported_peaks());
}

TEST_F(NodeUsage, MakesRoomAheadOfAGuaranteedContainersGrowth) {
  start(kGuaranteed, 4096);
  start(kOpportunistic);
  EXPECT_THAT(observe({{1000}, {1000}}), IsEmpty());
  // 3100 MiB now, and 4200 at this pace.
  EXPECT_THAT(observe({{2100}, {1000}}), ElementsAre(2));
}

TEST_F(NodeUsage, AContainerKilledForItsOwnMemoryMakesAnEvictionUnnecessary) {
  start(kGuaranteed, 3000);
  start(kOpportunistic);
  machine.shortfall_mb = 500;
  EXPECT_THAT(observe({{3001}, {1000}}), ElementsAre(1));
  EXPECT_EQ(stops[0].second.exit_status, exit_status::kOverMemory);
  EXPECT_FALSE(monitor.under_pressure());
}

TEST_F(NodeUsage, EvictsTheContainerThatLosesLeastWorkAndOnlyOnceForOneShortfall) {
  start(kOpportunistic, 512);
  now += 60s;
  start(kOpportunistic, 2048);
  now += 39s;
  machine.shortfall_mb = 300;
  // The first has a quarter of the vcores for 100 s, or 25; the second half of the memory for 40 s,
  // or 20.
  EXPECT_THAT(observe({{400}, {400}}), ElementsAre(2));
  EXPECT_THAT(stops[0].second.diagnostics, HasSubstr("machine was 300 MiB short"));
  EXPECT_TRUE(stops[0].second.evicted && monitor.under_pressure());
  EXPECT_THAT(observe({{400}, {400}}), IsEmpty());
}

TEST_F(NodeUsage, EvictsForCpuOnlyAfterFourIntervalsInARow) {
  start(kGuaranteed, 1024, 4);
  start(kOpportunistic);
  const std::vector<Usage> busy{{10, 3500}, {10, 1000}};
  for (int second = 0; second < 4; ++second) EXPECT_THAT(observe(busy), IsEmpty());
  observe({{10, 2000}, {10, 1000}});
  for (int second = 0; second < 4; ++second) EXPECT_THAT(observe(busy), IsEmpty());
  EXPECT_THAT(observe(busy), ElementsAre(2));
}

TEST_F(NodeUsage, CpuBeyondAGuaranteedContainersRequestEvictsNobody) {
  start(kGuaranteed, 1024, 2);
  start(kOpportunistic);
  for (int second = 0; second < 10; ++second)
    EXPECT_THAT(observe({{10, 3500}, {10, 500}}), IsEmpty());
}

TEST_F(NodeUsage, TakesNoOpportunisticContainersWhileTheMachineIsUnderPressure) {
  start(kOpportunistic);
  machine.high = true;
  EXPECT_THAT(observe({{100}}), IsEmpty());
  EXPECT_TRUE(monitor.under_pressure());
  machine.high = false;
  observe({{100}});
  EXPECT_FALSE(monitor.under_pressure());
}

TEST(Eviction, SparesAVictimThatALaterOneMakesSuperfluous) {
  const std::vector<EvictionCandidate> candidates{
      {{1}, 1, 100}, {{2}, 2, 1000}, {{3}, 3, 1000}, {{4}, 0, 0}};
  EXPECT_EQ(choose_evictions(candidates, 100), (std::vector<ContainerId>{{1}}));
  EXPECT_EQ(choose_evictions(candidates, 500), (std::vector<ContainerId>{{2}}));
  EXPECT_EQ(choose_evictions(candidates, 9000), (std::vector<ContainerId>{{1}, {2}, {3}}));
}

}  // namespace
}  // namespace heddle
