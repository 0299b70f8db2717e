#include "policies/lifecycle/run_history.h"

#include <gmock/gmock.h>

namespace heddle {
namespace {

using testing::ElementsAre;

Time second(int64_t count) { return Time{std::chrono::seconds(count)}; }

void begin_run(RunHistory& history, uint64_t id) {
  history.begin({.id = {id}, .kind = history.add_kind({.user = std::to_string(id)})});
}

std::vector<uint64_t> ids_in_history(RunHistory& history) {
  std::vector<uint64_t> ids;
  for (const TracedRun* run : history.newest_first()) {
    EXPECT_EQ(history.kind_of(*run).user, std::to_string(run->id.value));
    ids.push_back(run->id.value);
  }
  return ids;
}

TEST(RunHistory, KeepsWhatRunsAndWhatEndedLast) {
  RunHistory history(2, second(0));
  for (uint64_t id = 1; id <= 6; ++id) begin_run(history, id);
  for (int64_t time = 0; const uint64_t id : {5, 3, 2, 4}) history.end({id}, second(++time));
  history.trim();
  EXPECT_THAT(ids_in_history(history), ElementsAre(6, 1, 4, 2));
  EXPECT_EQ(history.complete_since(), second(2));
  history.end({1}, second(9));
  EXPECT_THAT(ids_in_history(history), ElementsAre(6, 1, 4, 2));
  EXPECT_EQ(history.newest_first()[1]->ended, second(9));
}

TEST(RunHistory, FindsRunsThatNodesReportOutOfOrderAndKeepsTheirPeaks) {
  RunHistory history(10, second(0));
  for (const uint64_t id : {100, 7, 101, 3}) begin_run(history, id);
  history.use({7}, 500, 20);
  history.use({7}, 400, int64_t{1} << 40);
  history.end({7}, second(1));
  history.end({8}, second(2));
  EXPECT_THAT(ids_in_history(history), ElementsAre(101, 100, 3, 7));
  EXPECT_EQ(history.newest_first().back()->used_memory_mb, 500);
  EXPECT_EQ(history.newest_first().back()->used_milli_vcores, INT32_MAX);
}

}  // namespace
}  // namespace heddle
