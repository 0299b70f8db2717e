#include "policies/lifecycle/ask_table.h"

#include <gtest/gtest.h>

#include "policies/model/input_error.h"

namespace heddle {
namespace {

using Ids = std::vector<ContainerId>;

class AskTableTest : public testing::Test {
 protected:
  static constexpr AskId kFirst{1};

  static AskTable::Row row(std::string_view place, int64_t count, bool relax_locality = true) {
    return {.kind = {.asked_size = {{1000, 1}}},
            .place = place,
            .count = count,
            .relax_locality = relax_locality,
            .size = {{1024, 1}}};
  }
  Ids apply(const std::vector<AskTable::Row>& rows) { return table_.apply(rows, Time{}); }
  bool grant(uint64_t id) { return table_.take_grant(kFirst, {id}, "a", "/r").has_value(); }
  Ask told() { return table_.take_changes(false).asks.at(0).ask; }

  AskTable table_{true};
};

TEST_F(AskTableTest, GrantsThatTheMasterHasNotSeenAreSubtracted) {
  apply({row("*", 3)});
  EXPECT_TRUE(grant(1));
  apply({row("*", 5)});
  const Ask ask = told();
  EXPECT_EQ(ask.count, 4);
  EXPECT_EQ(ask.grants_seen, 1);
  EXPECT_EQ(ask.unrounded.memory_mb, 1000);
  EXPECT_EQ(table_.pending()[kMemory], 4 * 1024);
}

TEST_F(AskTableTest, ALowerTotalGivesBackTheLatestUndeliveredGrants) {
  apply({row("*", 3)});
  for (const uint64_t id : {1, 2, 3}) EXPECT_TRUE(grant(id));
  EXPECT_FALSE(grant(4));
  EXPECT_EQ(apply({row("*", 1)}), (Ids{{3}, {2}}));
  EXPECT_EQ(table_.deliver(), Ids{{1}});
  EXPECT_EQ(table_.take_changes(false).retired, std::vector{kFirst});
}

TEST_F(AskTableTest, AContainerThatEndsUndeliveredIsAskedForAgain) {
  apply({row("*", 1)});
  grant(1);
  table_.take_back({1}, kFirst);
  EXPECT_EQ(told().count, 1);
  EXPECT_TRUE(table_.deliver().empty());
}

TEST_F(AskTableTest, AnotherLabelNeedsAnotherAsk) {
  apply({row("*", 2)});
  grant(1);
  AskTable::Row labelled = row("*", 2);
  labelled.label = "gpu";
  EXPECT_EQ(apply({labelled}), Ids{{1}});
  const AskTable::Changes changes = table_.take_changes(false);
  EXPECT_EQ(changes.retired, std::vector{kFirst});
  EXPECT_EQ(changes.asks.at(0).ask.id, AskId{2});
  EXPECT_EQ(changes.asks.at(0).ask.count, 2);
}

TEST_F(AskTableTest, AStrictRequestStopsWhenItsHostsAreServed) {
  apply({row("a", 1), row("/r", 2, false), row("*", 2, false)});
  const Ask ask = told();
  EXPECT_TRUE(ask.strict_locality);
  EXPECT_EQ(ask.hosts, std::vector<std::string>{"a"});
  EXPECT_TRUE(ask.racks.empty());
  grant(1);
  EXPECT_EQ(table_.take_changes(true).asks.at(0).ask.count, 0);
}

TEST_F(AskTableTest, TwoEvictionsMakeAPriorityNeedAGuarantee) {
  apply({row("*", 1)});
  EXPECT_FALSE(told().needs_guarantee);
  table_.count_eviction(0);
  table_.count_eviction(1);
  EXPECT_FALSE(table_.has_changes());
  table_.count_eviction(0);
  EXPECT_TRUE(told().needs_guarantee);
}

TEST_F(AskTableTest, AMasterThatCannotSurviveEvictionGetsOpportunisticContainersOnlyByAsking) {
  table_ = AskTable(false);
  AskTable::Row asked = row("*", 1);
  apply({asked});
  EXPECT_TRUE(told().needs_guarantee);
  asked.kind.execution = ExecutionType::opportunistic;
  apply({asked});
  EXPECT_FALSE(told().needs_guarantee);
}

TEST_F(AskTableTest, AFullTableTakesChangesButNoNewRow) {
  std::vector<AskTable::Row> rows(AskTable::kMostRows, row("*", 1));
  for (size_t i = 0; i < rows.size(); ++i) rows[i].kind.request_id = static_cast<int64_t>(i);
  apply(rows);
  apply({row("*", 2)});
  EXPECT_THROW(apply({row("*", 9), row("a", 1)}), InputError);
  EXPECT_EQ(table_.pending()[kVcores], AskTable::kMostRows + 1);
}

TEST_F(AskTableTest, PendingResourcesSaturate) {
  AskTable::Row huge = row("*", INT32_MAX);
  huge.size[kMemory] = kMaxAmount;
  apply({huge});
  EXPECT_EQ(table_.pending()[kMemory], INT64_MAX);
}

}  // namespace
}  // namespace heddle
