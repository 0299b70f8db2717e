#include "policies/node/container_table.h"

#include <gmock/gmock.h>

#include <functional>
#include <random>

namespace heddle {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class ContainerTableTest : public testing::Test {
 protected:
  using Phase = ContainerStatus::Phase;
  static constexpr ContainerId kOne{1};
  static constexpr ContainerId kTwo{2};

  void grant(ContainerId id, ExecutionType execution = ExecutionType::guaranteed) {
    table.grant(id, {1024, 1}, execution);
  }
  void report(ContainerId id, Phase phase, ExecutionType execution = ExecutionType::guaranteed,
              int64_t memory_mb = 1024) {
    table.report({.container = {.id = id,
                                .execution = execution,
                                .spec = specs.share({.size = {memory_mb, 1}})},
                  .phase = phase},
                 true);
    table.mark_listed(id, 1);
  }
  int64_t memory(ExecutionType execution = ExecutionType::guaranteed) const {
    return table.load(execution).resources[kMemory];
  }

  ContainerSpecs specs;
  NodeContainerTable table;
};

TEST_F(ContainerTableTest, CountsAContainerOnceWhetherItsGrantOrItsReportComesFirst) {
  grant(kOne);
  report(kOne, Phase::running);
  report(kTwo, Phase::running);
  table.grant(kTwo, {1024, 1}, ExecutionType::guaranteed, NodeContainerTable::Granted::in_snapshot);
  EXPECT_EQ(memory(), 2048);
  EXPECT_FALSE(table.find(kOne)->found);
  EXPECT_TRUE(table.find(kTwo)->found);
  grant(kTwo);
  EXPECT_EQ(memory(), 2048);
  EXPECT_FALSE(table.find(kTwo)->found);
}

TEST_F(ContainerTableTest, CountsTheGrantedSizeWhateverTheNodeClaims) {
  grant(kOne);
  report(kOne, Phase::running, ExecutionType::guaranteed, 0);
  EXPECT_EQ(memory(), 1024);
  report(kOne, Phase::finished, ExecutionType::guaranteed, 4096);
  EXPECT_EQ(memory(), 0);
  report(kTwo, Phase::running, ExecutionType::guaranteed, 4096);
  grant(kTwo);
  EXPECT_EQ(memory(), 1024);
}

TEST_F(ContainerTableTest, LetsTheNodeForgetOnlyWhatIsBothReleasedAndCommitted) {
  report(kOne, Phase::finished);
  report(kTwo, Phase::finished);
  table.commit(kOne);
  EXPECT_THAT(table.take_ledger_changes(false).released, ElementsAre(kOne, kTwo));
  EXPECT_THAT(table.take_forgettable(), IsEmpty());
  table.ledger_answered();
  EXPECT_THAT(table.take_forgettable(), ElementsAre(FullContainerId{.container = kOne}));
  table.commit(kTwo);
  EXPECT_THAT(table.take_forgettable(), ElementsAre(FullContainerId{.container = kTwo}));
  EXPECT_EQ(table.find(kTwo), nullptr);
}

TEST_F(ContainerTableTest, IgnoresACommitThatComesBeforeTheEnd) {
  report(kOne, Phase::running);
  table.commit(kOne);
  report(kOne, Phase::finished);
  table.take_ledger_changes(false);
  table.ledger_answered();
  EXPECT_NE(table.find(kOne), nullptr);
}

TEST_F(ContainerTableTest, ASnapshotRepeatsUnansweredReleasesAndAllUsage) {
  report(kOne, Phase::finished);
  report(kTwo, Phase::running);
  table.observe({kTwo, 700, 500});
  table.take_ledger_changes(false);
  EXPECT_FALSE(table.has_ledger_changes());
  const auto snapshot = table.take_ledger_changes(true);
  EXPECT_THAT(snapshot.released, ElementsAre(kOne));
  EXPECT_THAT(snapshot.usage, ElementsAre(testing::FieldsAre(kTwo, 700, 500)));
  table.ledger_answered();
  EXPECT_THAT(table.take_ledger_changes(true).released, IsEmpty());
}

TEST_F(ContainerTableTest, APromotionCountsAtOnceAndIsOwedUntilTheNodeReportsIt) {
  grant(kOne, ExecutionType::opportunistic);
  table.promote(kOne);
  EXPECT_EQ(memory(), 1024);
  EXPECT_EQ(memory(ExecutionType::opportunistic), 0);
  EXPECT_THAT(table.unpromoted(), IsEmpty());
  report(kOne, Phase::running, ExecutionType::opportunistic);
  EXPECT_THAT(table.unpromoted(), ElementsAre(kOne));
  report(kOne, Phase::running);
  EXPECT_THAT(table.unpromoted(), IsEmpty());
}

TEST_F(ContainerTableTest, ItsTotalsAndIndexesMatchItsEntriesAfterAnyEvents) {
  std::mt19937 random(1);
  for (int step = 0; step < 20'000; ++step) {
    const ContainerId id{random() % 12};
    const auto execution = static_cast<ExecutionType>(random() % 2);
    const std::array<std::function<void()>, 11> events{
        [&] { grant(id, execution); },
        [&] { report(id, Phase::running, execution); },
        [&] { report(id, Phase::finished); },
        [&] { table.promote(id); },
        [&] { table.observe({id, 1, 1}); },
        [&] { table.mark_stop(id, {}); },
        [&] { table.commit(id); },
        [&] { table.take_ledger_changes(random() % 2 == 0); },
        [&] { table.ledger_answered(); },
        [&] { random() % 8 == 0 ? table.forget_reports() : void(); },
        [&] { random() % 16 == 0 ? table.begin_generation() : void(); }};
    events.at(random() % events.size())();

    const auto held_as = [&](const NodeContainer& entry) {
      return entry.ledger == NodeContainer::Ledger::held && entry.counted_as == execution;
    };
    ASSERT_EQ(memory(execution), 1024 * std::ssize(table.select(held_as))) << step;
    ASSERT_THAT(table.stopping(), testing::ElementsAreArray(table.select(
                                      [](const auto& entry) { return entry.stop != nullptr; })));
    ASSERT_THAT(table.unpromoted(), testing::IsSubsetOf(table.running()));
    for (const ContainerId each : table.select([](const auto&) { return true; })) {
      ASSERT_EQ(table.find(each)->status.container.id, each);
    }
  }
}

}  // namespace
}  // namespace heddle
