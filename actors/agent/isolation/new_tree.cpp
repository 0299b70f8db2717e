#include "actors/agent/isolation/new_tree.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/agent/isolation/folder_tree.h"

namespace heddle {
namespace {

constexpr int64_t kCopyStepBytes = int64_t{8} << 20;

}  // namespace

NewTree::NewTree(const Path& folder, Options options) : options_(std::move(options)) {
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) throw_errno("cannot create", folder);
  root_ = open_subfolder(AT_FDCWD, folder);
  if (root_.get() < 0) throw_errno("cannot open", folder);
}

void NewTree::add_folder(const Path& path, mode_t mode) {
  count_entry();
  const auto [folder, name] = locate(path);
  if (mkdirat(folder.get(), name.c_str(), mode | S_IRWXU) != 0 && errno != EEXIST) {
    throw_errno("cannot create", path);
  }
}

void NewTree::add_link(const Path& path, const Path& target) {
  const auto [folder, name] = make_room(path);
  if (symlinkat(target.c_str(), folder.get(), name.c_str()) != 0)
    throw_errno("cannot create", path);
}

void NewTree::add_hard_link(const Path& path, const Path& original) {
  // How tar stores a file that it was given twice.
  if (path.lexically_normal() == original.lexically_normal()) return count_entry();
  const auto [folder, name] = make_room(path);
  const Place from = locate(original);
  if (linkat(from.folder.get(), from.name.c_str(), folder.get(), name.c_str(), 0) != 0) {
    throw_errno("cannot create", path);
  }
}

kj::AutoCloseFd NewTree::add_file(const Path& path, mode_t mode) {
  const auto [folder, name] = make_room(path);
  kj::AutoCloseFd file(
      openat(folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR));
  if (file.get() < 0 || fchmod(file.get(), options_.file_mode.value_or(mode)) != 0) {
    throw_errno("cannot create", path);
  }
  return file;
}

void NewTree::add_file(const Path& path, mode_t mode, std::string_view content) {
  count_bytes(std::ssize(content));
  write_all_at(add_file(path, mode).get(), 0, content, path);
}

void NewTree::add_copy(const Path& path, const Path& source) {
  const kj::AutoCloseFd from = open_users_path(source);
  struct stat status{};
  if (fstat(from.get(), &status) != 0) throw_errno("cannot read", source);
  if (S_ISDIR(status.st_mode)) {
    add_folder(path);
    for (const auto& entry : std::filesystem::directory_iterator(source)) {
      add_copy(path / entry.path().filename(), entry.path());
    }
    return;
  }
  if (!S_ISREG(status.st_mode)) {
    throw std::runtime_error(fmt::format("{} is not a file or a folder", source.string()));
  }
  count_bytes(status.st_size);
  const kj::AutoCloseFd to = add_file(path, status.st_mode & 0777);
  for (int64_t left = status.st_size; left > 0; count_bytes(0)) {
    const ssize_t count = sendfile(to.get(), from.get(), nullptr, std::min(left, kCopyStepBytes));
    if (count < 0) throw_errno("cannot copy", source);
    if (count == 0) throw std::runtime_error(source.string() + " shrank while it was copied");
    left -= count;
  }
}

void NewTree::add_moved(const Path& path, const Path& source) {
  count_bytes(static_cast<int64_t>(std::filesystem::file_size(source)));
  const auto [folder, name] = make_room(path);
  if ((options_.file_mode && chmod(source.c_str(), *options_.file_mode) != 0) ||
      renameat(AT_FDCWD, source.c_str(), folder.get(), name.c_str()) != 0) {
    throw_errno("cannot create", path);
  }
}

void NewTree::count_bytes(int64_t bytes) {
  if (options_.stop.stop_requested()) throw std::runtime_error("it is no longer wanted");
  if (bytes < 0 || bytes > options_.limits.bytes - bytes_) {
    throw std::runtime_error(fmt::format("the files exceed {} MiB{}", options_.limits.bytes >> 20,
                                         options_.limits.remedy));
  }
  bytes_ += bytes;
}

void NewTree::count_entry() {
  count_bytes(0);
  if (++entries_ > options_.limits.entries) {
    throw std::runtime_error(fmt::format("there are more than {} entries{}",
                                         options_.limits.entries, options_.limits.remedy));
  }
}

NewTree::Place NewTree::locate(const Path& path) {
  const auto escapes = [&] {
    return std::runtime_error(fmt::format("{} leads out of {}", path.string(), options_.title));
  };
  if (path.is_absolute()) throw escapes();
  Place place{open_subfolder(root_.get(), ".")};
  for (const auto& part : path) {
    if (part == "..") throw escapes();
    if (part.empty() || part == ".") continue;
    if (mkdirat(place.folder.get(), place.name.c_str(), 0755) == 0) {
      count_entry();
    } else if (errno != EEXIST) {
      throw_errno("cannot create", path);
    }
    place.folder = open_subfolder(place.folder.get(), place.name);
    if (place.folder.get() < 0) throw escapes();
    place.name = part;
  }
  return place;
}

NewTree::Place NewTree::make_room(const Path& path) {
  count_entry();
  Place place = locate(path);
  unlinkat(place.folder.get(), place.name.c_str(), 0);
  return place;
}

}  // namespace heddle
