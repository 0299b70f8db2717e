#include "actors/agent/logs/log_retention.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "actors/agent/isolation/folder_tree.h"

namespace heddle {
namespace {

// An application's log folder gets this mode bit when the application ends, and retention counts
// from the folder's modification time. Unlike a marker file, this works on a full disk.
constexpr mode_t kApplicationEndedBit = S_ISVTX;

void date_no_earlier(int folder, Duration from_now) {
  const time_t wanted =
      std::chrono::system_clock::to_time_t(std::chrono::system_clock::now() + from_now);
  struct stat status{};
  if (fstat(folder, &status) != 0 || status.st_mtim.tv_sec >= wanted) return;
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {wanted, 0}}};
  futimens(folder, times.data());
}

}  // namespace

std::vector<kj::AutoCloseFd> open_application_logs(const NodeFolders& folders,
                                                   ApplicationId application) {
  std::vector<kj::AutoCloseFd> found;
  for (const auto& root : folders.log_roots()) {
    auto folder = open_subfolder(open_subfolder(AT_FDCWD, root).get(), to_string(application));
    if (folder.get() >= 0) found.push_back(std::move(folder));
  }
  return found;
}

void begin_log_retention(const NodeFolders& folders, ApplicationId application) {
  for (const kj::AutoCloseFd& folder : open_application_logs(folders, application)) {
    struct stat status{};
    if (fstat(folder.get(), &status) != 0 || (status.st_mode & kApplicationEndedBit) != 0) continue;
    date_no_earlier(folder.get(), Duration::zero());
    fchmod(folder.get(), kTraversableMode | kApplicationEndedBit);
  }
}

void delay_log_retention(const NodeFolders& folders, ApplicationId application, Duration span) {
  for (const kj::AutoCloseFd& folder : open_application_logs(folders, application))
    date_no_earlier(folder.get(), span);
}

std::set<ApplicationId> sweep_expired_logs(const NodeFolders& folders, Time limit,
                                           const std::set<ApplicationId>& running) {
  std::set<ApplicationId> still_open;
  for (const auto& root : folders.log_roots()) {
    const kj::AutoCloseFd top = open_subfolder(AT_FDCWD, root);
    for (const std::string& name : names_in(top.get())) {
      const auto application = parse_application_id(name);
      struct stat status{};
      if (!application || running.contains(*application) ||
          fstatat(top.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
        continue;
      }
      // The time is rounded up, so that the logs of a container that has only just started are
      // safe.
      if ((status.st_mode & kApplicationEndedBit) == 0) {
        still_open.insert(*application);
      } else if (Time(std::chrono::seconds(status.st_mtim.tv_sec + 2)) < limit) {
        folders.remove(root / name);
      }
    }
  }
  return still_open;
}

}  // namespace heddle
