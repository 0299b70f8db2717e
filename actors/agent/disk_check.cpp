#include "actors/agent/disk_check.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "actors/agent/isolation/folder_tree.h"
#include "policies/config/keys/agent_keys.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

void write_probe(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / ".probe";
  const kj::AutoCloseFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (file.get() < 0) throw_errno("cannot write", path);
  unlink(path.c_str());
  if (write(file.get(), "?", 1) != 1 || fdatasync(file.get()) != 0) {
    throw_errno("cannot write", path);
  }
}

DiskSpace space_at(const std::filesystem::path& folder) {
  struct statvfs disk{};
  if (statvfs(folder.c_str(), &disk) != 0) throw_errno("cannot measure", folder);
  return {disk.f_blocks * disk.f_frsize, disk.f_bfree * disk.f_frsize,
          disk.f_bavail * disk.f_frsize};
}

// Tries a write in the folder if `check_first` finds it good.
template <class Check>
FolderStatus check_folder(const std::filesystem::path& folder, Check check_first) {
  try {
    FolderStatus status = check_first();
    if (status.state == FolderStatus::State::good) write_probe(folder);
    return status;
  } catch (const InputError& error) {
    return {folder, FolderStatus::State::failed,
            fmt::format("is not the agent's ({})", error.what())};
  } catch (const std::system_error& error) {
    return status_for_write_error(folder, error.code());
  }
}

}  // namespace

DiskStatus unchecked_disks(const NodeFolders& folders) {
  DiskStatus disks{
      .work = {keys::kLocalFolders}, .logs = {keys::kLogFolders}, .state = {folders.state()}};
  for (const auto& root : folders.work_roots()) disks.work.folders.push_back({root});
  for (const auto& root : folders.log_roots()) disks.logs.folders.push_back({root});
  return disks;
}

DiskStatus check_disks(const NodeFolders& folders, const DiskCheckSettings& settings,
                       DiskStatus last) {
  for (FolderGroup* group : {&last.work, &last.logs}) {
    for (FolderStatus& status : group->folders) {
      status = check_folder(status.folder, [&] {
        folders.make_root(status.folder, group->key);  // A replaced disk comes back empty.
        return status_for_space(status, space_at(status.folder), settings);
      });
    }
  }
  // Records are small, so the state folder has no thresholds: it is good as long as it takes a
  // write.
  last.state = check_folder(folders.state(), [&] { return FolderStatus{folders.state()}; });
  return last;
}

}  // namespace heddle
