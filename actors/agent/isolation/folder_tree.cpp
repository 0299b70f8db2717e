#include "actors/agent/isolation/folder_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace heddle {
namespace {

// Folders below this depth are moved to the top and removed from there, which bounds the number of
// open descriptors.
constexpr int kDeepestRemoval = 32;

class TreeRemover {
 public:
  TreeRemover(dev_t device, ForeignFolders foreign) : device_(device), foreign_(foreign) {}

  void remove(int parent, uid_t parents_owner, const std::string& name, int depth) {
    if (unlinkat(parent, name.c_str(), 0) == 0) return;
    struct stat status{};
    if (fstatat(parent, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return;
    if (!may_enter(status, parents_owner)) return;
    // Root skips the chmod: it needs none, and a user may have swapped in another file by now.
    if (own_ != 0 && (status.st_mode & S_IRWXU) != S_IRWXU) {
      fchmodat(parent, name.c_str(), S_IRWXU, AT_SYMLINK_NOFOLLOW);
    }
    if (depth > kDeepestRemoval) {
      std::string lifted = fmt::format(".lifted-{}", status.st_ino);
      if (renameat(parent, name.c_str(), top_, lifted.c_str()) == 0) {
        lifted_.push_back(std::move(lifted));
      }
      return;
    }
    const kj::AutoCloseFd folder = open_subfolder(parent, name);
    if (fstat(folder.get(), &status) != 0 || !may_enter(status, parents_owner)) return;
    if (depth == 0) top_ = folder.get();
    for (const std::string& entry : names_in(folder.get())) {
      remove(folder.get(), status.st_uid, entry, depth + 1);
    }
    for (size_t next = 0; depth == 0 && next < lifted_.size(); ++next) {
      remove(top_, status.st_uid, std::string(lifted_[next]), 1);
    }
    unlinkat(parent, name.c_str(), AT_REMOVEDIR);
  }

 private:
  bool may_enter(const struct stat& status, uid_t parents_owner) const {
    return S_ISDIR(status.st_mode) && status.st_dev == device_ &&
           (foreign_ == ForeignFolders::remove || parents_owner == own_ ||
            parents_owner == status.st_uid);
  }

  const dev_t device_;
  const ForeignFolders foreign_;
  const uid_t own_ = geteuid();
  int top_ = -1;
  std::vector<std::string> lifted_;
};

}  // namespace

kj::AutoCloseFd open_subfolder(int parent, const std::string& name) {
  return kj::AutoCloseFd(
      openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

std::vector<std::string> names_in(int folder) {
  std::vector<std::string> names;
  const int own = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (own < 0) return names;
  DIR* const listing = fdopendir(own);
  if (listing == nullptr) {
    close(own);
    return names;
  }
  while (const dirent* entry = readdir(listing)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  closedir(listing);
  return names;
}

std::vector<std::string> names_in(const std::filesystem::path& folder) {
  return names_in(open_subfolder(AT_FDCWD, folder).get());
}

kj::AutoCloseFd open_users_path(const std::filesystem::path& path) {
  const open_how how{.flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
                     .resolve = RESOLVE_NO_MAGICLINKS};
  kj::AutoCloseFd file(
      static_cast<int>(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how)));
  if (file.get() < 0) throw_errno("cannot read", path);
  return file;
}

bool remove_tree(const std::filesystem::path& path, ForeignFolders foreign) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return errno == ENOENT;
  TreeRemover(status.st_dev, foreign).remove(AT_FDCWD, geteuid(), path, 0);
  return lstat(path.c_str(), &status) != 0;
}

void make_own_folder(const std::filesystem::path& path, mode_t mode, std::string_view key) {
  std::filesystem::path above;
  for (const auto& part : path.parent_path()) {
    // Whatever the umask, other accounts' containers must get through.
    if (mkdir((above /= part).c_str(), 0755) == 0) {
      chmod(above.c_str(), 0755);
    } else if (errno != EEXIST) {
      throw_errno("cannot create", above);
    }
  }
  struct stat status{};
  if ((mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) || lstat(path.c_str(), &status) != 0) {
    throw_errno("cannot create", path);
  }
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid()) {
    throw unusable_folder(
        path, S_ISDIR(status.st_mode) ? "it belongs to another account" : "it is a file or a link",
        key);
  }
  if ((status.st_mode & 07777) != mode && chmod(path.c_str(), mode) != 0) {
    throw_errno("cannot change", path);
  }
}

InputError unusable_folder(const std::filesystem::path& path, std::string_view cause,
                           std::string_view key) {
  return InputError(
      fmt::format("cannot use the folder {}: {}; set {} to a folder that this account can write",
                  path.string(), cause, key));
}

void write_all_at(int file, int64_t offset, std::string_view bytes,
                  const std::filesystem::path& path) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(file, bytes.data(), bytes.size(), offset);
    if (count < 0) throw_errno("cannot write", path);
    offset += count;
    bytes.remove_prefix(count);
  }
}

kj::AutoCloseFd anonymous_file(std::string_view bytes, const char* what) {
  kj::AutoCloseFd file(memfd_create("heddle", MFD_CLOEXEC));
  if (file.get() < 0 || pwrite(file.get(), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    throw_errno("cannot pass on", what);
  }
  return file;
}

void throw_errno(std::string_view action, const std::filesystem::path& path) {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(),
                          fmt::format("{} {}", action, path.string()));
}

}  // namespace heddle
