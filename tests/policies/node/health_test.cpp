#include "policies/node/health.h"

#include <gtest/gtest.h>

#include "policies/node/health_script.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;
using FolderState = FolderStatus::State;

// Of 1000 MiB.
DiskSpace disk_with_free_mb(uint64_t free_mb) { return {1000 << 20, free_mb << 20, free_mb << 20}; }

TEST(DiskHealth, AFullDiskIsGoodAgainOnlyAtTheLowerWatermark) {
  DiskCheckSettings settings;
  settings.full_above_percent = 90;
  settings.well_at_percent = 80;
  FolderStatus status{"/a/own"};
  for (const auto& [free_mb, state] : {std::pair(100, FolderState::good),
                                       {99, FolderState::full},
                                       {199, FolderState::full},
                                       {200, FolderState::good},
                                       {100, FolderState::good}}) {
    status = status_for_space(status, disk_with_free_mb(free_mb), settings);
    EXPECT_EQ(status.state, state) << free_mb;
  }
}

TEST(DiskHealth, TheLeastFreeSpaceAppliesOnlyToADiskThatHasASize) {
  DiskCheckSettings settings;
  settings.full_below_free_mb = 50;
  EXPECT_EQ(status_for_space({}, disk_with_free_mb(49), settings).cause,
            "has less than 50 MiB free");
  EXPECT_EQ(status_for_space({}, DiskSpace(), settings).state, FolderState::good);
}

TEST(DiskHealth, AWriteThatFindsNoRoomMeansFullAndAnyOtherErrorFailed) {
  EXPECT_EQ(status_for_write_error("/a", {EDQUOT, std::generic_category()}).state,
            FolderState::full);
  EXPECT_EQ(status_for_write_error("/a", {EIO, std::generic_category()}).state,
            FolderState::failed);
}

TEST(HealthReport, TheNodeIsUnhealthyOnceTooFewOfItsFoldersAreGood) {
  DiskCheckSettings settings;
  settings.least_good_fraction = 0.5;
  HealthChecks checks{
      {.work = {"local-dirs", {{"/a/own"}, {"/b/own", FolderState::failed, "is gone"}}},
       .logs = {"log-dirs", {{"/c/own"}}}}};
  EXPECT_EQ(health_report(checks, settings), "");
  checks.disks.work.folders[0] = {"/a/own", FolderState::full, "is full"};
  checks.save_failure = "cannot write";
  EXPECT_EQ(
      health_report(checks, settings),
      "2 of 2 folders in local-dirs are bad: /a is full; /b is gone. The agent cannot write.");
}

std::string report_of_script(std::optional<int> wait_status, std::string_view output) {
  HealthScriptRun run{.wait_status = wait_status};
  run.output.add(output);
  return health_script_report("check", 5s, std::move(run));
}

TEST(HealthScriptRules, OnlyAnErrorLineFromAScriptThatSucceedsOrATimeoutCounts) {
  EXPECT_EQ(report_of_script(0, "fine\nERROR one\n ERROR indented\nERROR two"),
            "The health script check says: ERROR one; ERROR two. ");
  EXPECT_EQ(report_of_script(0, "fine\n"), "");
  EXPECT_EQ(report_of_script(1 << 8, "ERROR one\n"), "");
  EXPECT_EQ(report_of_script(std::nullopt, ""), "The health script check timed out after 5 s. ");
}

}  // namespace
}  // namespace heddle
