#include "actors/agent/health/disk_check.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "actors/agent/agent_keys.h"
#include "actors/agent/isolation/folder_tree.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

using FolderState = FolderFinding::State;

void write_probe(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / ".probe";
  const kj::AutoCloseFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (file.get() < 0) throw_errno("cannot write", path);
  unlink(path.c_str());
  if (write(file.get(), "?", 1) != 1 || fdatasync(file.get()) != 0) {
    throw_errno("cannot write", path);
  }
}

// Why the disk counts as full; empty if it has room. A disk that was full must meet the stricter
// watermarks, so that its state does not flap.
std::string lack_of_room(const FolderFinding& last, const DiskCheckSettings& settings) {
  struct statvfs disk{};
  if (statvfs(last.folder.c_str(), &disk) != 0) throw_errno("cannot measure", last.folder);
  if (disk.f_blocks == 0) return {};  // A file system with no size, such as ramfs.
  const bool was_full = last.state == FolderState::full;
  const double most_percent = was_full ? settings.well_at_percent : settings.full_above_percent;
  const int64_t least_mb = was_full ? settings.well_at_free_mb : settings.full_below_free_mb;
  const auto used = static_cast<double>(disk.f_blocks - disk.f_bfree);
  if (100 * used > most_percent * (used + static_cast<double>(disk.f_bavail))) {
    return fmt::format("is more than {:g}% full", most_percent);
  }
  if (static_cast<int64_t>(disk.f_bavail * disk.f_frsize >> 20) < least_mb) {
    return fmt::format("has less than {} MiB free", least_mb);
  }
  return {};
}

// `prepare` returns why the folder counts as full, if it does.
template <class Prepare>
FolderFinding examine_folder(const std::filesystem::path& folder, Prepare prepare) {
  try {
    if (std::string cause = prepare(); !cause.empty()) {
      return {folder, FolderState::full, std::move(cause)};
    }
    write_probe(folder);
    return {folder};
  } catch (const InputError& error) {
    return {folder, FolderState::failed, fmt::format("is not the agent's ({})", error.what())};
  } catch (const std::system_error& error) {
    const bool full = error.code().value() == ENOSPC || error.code().value() == EDQUOT;
    return {folder, full ? FolderState::full : FolderState::failed,
            fmt::format("cannot be written ({})", error.code().message())};
  }
}

std::vector<std::filesystem::path> good_folders_of(const std::vector<FolderFinding>& findings) {
  std::vector<std::filesystem::path> good;
  for (const FolderFinding& finding : findings) {
    if (finding.state == FolderState::good) good.push_back(finding.folder);
  }
  return good;
}

std::string report_of_folders(const std::vector<FolderFinding>& findings, std::string_view key,
                              double least_good_fraction) {
  std::vector<std::string> faults;
  for (const FolderFinding& finding : findings) {
    if (finding.state == FolderState::good) continue;
    faults.push_back(fmt::format("{} {}", finding.folder.parent_path().string(), finding.cause));
  }
  const size_t good = findings.size() - faults.size();
  if (good > 0 && static_cast<double>(good) / findings.size() >= least_good_fraction) return {};
  return fmt::format("{} of {} folders in {} {} bad: {}. ", faults.size(), findings.size(), key,
                     faults.size() == 1 ? "is" : "are", fmt::join(faults, "; "));
}

}  // namespace

UsableFolders DiskFindings::usable() const {
  return {good_folders_of(work), good_folders_of(logs)};
}

std::string DiskFindings::report(const DiskCheckSettings& settings) const {
  std::string text =
      report_of_folders(work, agent_key::kLocalFolders, settings.least_good_fraction) +
      report_of_folders(logs, agent_key::kLogFolders, settings.least_good_fraction);
  if (state.state != FolderState::good) {
    text += fmt::format("The state folder {} {}. ", state.folder.string(), state.cause);
  }
  return text;
}

DiskFindings unchecked_disks(const NodeFolders& folders) {
  DiskFindings findings{.state = {folders.state()}};
  for (const auto& root : folders.work_roots()) findings.work.push_back({root});
  for (const auto& root : folders.log_roots()) findings.logs.push_back({root});
  return findings;
}

DiskFindings check_disks(const NodeFolders& folders, const DiskCheckSettings& settings,
                         DiskFindings last) {
  const auto check_each = [&](std::vector<FolderFinding>& findings, std::string_view key) {
    for (FolderFinding& finding : findings) {
      finding = examine_folder(finding.folder, [&] {
        folders.make_root(finding.folder, key);  // A replaced disk comes back empty.
        return lack_of_room(finding, settings);
      });
    }
  };
  check_each(last.work, agent_key::kLocalFolders);
  check_each(last.logs, agent_key::kLogFolders);
  // Records are small, so the state folder has no thresholds: it is good as long as it takes a
  // write.
  last.state = examine_folder(folders.state(), [] { return std::string(); });
  return last;
}

}  // namespace heddle
