#include "policies/node/health.h"

#include <fmt/format.h>

#include <utility>

#include "policies/model/java_text.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

using FolderState = FolderStatus::State;

constexpr size_t kMostHealthReportCharacters = 4096;

// Empty if enough of the folders are good.
std::string folder_group_report(const FolderGroup& group, double least_good_fraction) {
  std::vector<std::string> faults;
  for (const FolderStatus& status : group.folders) {
    if (status.state == FolderState::good) continue;
    faults.push_back(fmt::format("{} {}", status.folder.parent_path().string(), status.cause));
  }
  const size_t all = group.folders.size();
  const size_t good = all - faults.size();
  if (good > 0 && static_cast<double>(good) / all >= least_good_fraction) return {};
  return fmt::format("{} of {} folders in {} {} bad: {}. ", faults.size(), all, group.key,
                     faults.size() == 1 ? "is" : "are", fmt::join(faults, "; "));
}

}  // namespace

FolderStatus status_for_space(const FolderStatus& last, const DiskSpace& space,
                              const DiskCheckSettings& settings) {
  if (space.size_bytes == 0) return {last.folder};
  const bool was_full = last.state == FolderState::full;
  const double most_percent = was_full ? settings.well_at_percent : settings.full_above_percent;
  const int64_t least_mb = was_full ? settings.well_at_free_mb : settings.full_below_free_mb;
  const auto used = static_cast<double>(space.size_bytes - space.free_bytes);
  if (100 * used > most_percent * (used + static_cast<double>(space.available_bytes))) {
    return {last.folder, FolderState::full, fmt::format("is more than {:g}% full", most_percent)};
  }
  if (std::cmp_less(space.available_bytes >> 20, least_mb)) {
    return {last.folder, FolderState::full, fmt::format("has less than {} MiB free", least_mb)};
  }
  return {last.folder};
}

FolderStatus status_for_write_error(const std::filesystem::path& folder, std::error_code error) {
  const bool full = error.value() == ENOSPC || error.value() == EDQUOT;
  return {folder, full ? FolderState::full : FolderState::failed,
          fmt::format("cannot be written ({})", error.message())};
}

std::vector<std::filesystem::path> FolderGroup::good() const {
  std::vector<std::filesystem::path> paths;
  for (const FolderStatus& status : folders) {
    if (status.state == FolderState::good) paths.push_back(status.folder);
  }
  return paths;
}

std::string health_report(const HealthChecks& checks, const DiskCheckSettings& settings) {
  const auto& [work, logs, state] = checks.disks;
  std::string text = folder_group_report(work, settings.least_good_fraction) +
                     folder_group_report(logs, settings.least_good_fraction);
  if (state.state != FolderState::good) {
    text += fmt::format("The state folder {} {}. ", state.folder.string(), state.cause);
  }
  if (checks.disk_check_timed_out) {
    text += fmt::format("A disk has not answered for {:g} s. ", to_seconds(kDiskCheckTimeout));
  }
  if (checks.save_failure) text += fmt::format("The agent {}. ", *checks.save_failure);
  for (const auto& report : checks.script_reports) text += report.value_or("");
  return std::string(first_characters(trimmed(text), kMostHealthReportCharacters));
}

}  // namespace heddle
