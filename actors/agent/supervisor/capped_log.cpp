#include "actors/agent/supervisor/capped_log.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <utility>

namespace heddle {
namespace {

constexpr size_t kLogSegments = 4;
constexpr int kDeepestLogFolder = 4;

bool have_same_owner(int first, int second) {
  struct stat one{};
  struct stat other{};
  return fstat(first, &one) == 0 && fstat(second, &other) == 0 && one.st_uid == other.st_uid;
}

void drop_head(int file, uint64_t limit_bytes) {
  struct stat status{};
  if (fstat(file, &status) != 0 || static_cast<uint64_t>(status.st_size) <= limit_bytes) return;
  const auto excess = static_cast<off_t>(status.st_size - limit_bytes);
  const off_t head = excess - excess % status.st_blksize;
  if (head > 0) fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, head);
}

void drop_heads_below(int parent, const char* name, uint64_t limit_bytes, int depth) {
  const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0) return;
  if (!have_same_owner(parent, folder)) return void(close(folder));
  DIR* const listing = fdopendir(folder);
  if (listing == nullptr) return void(close(folder));
  while (const dirent* entry = readdir(listing)) {
    const std::string_view found = entry->d_name;
    struct stat status{};
    if (found == "." || found == ".." ||
        fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
      continue;
    }
    if (S_ISDIR(status.st_mode)) {
      if (depth < kDeepestLogFolder)
        drop_heads_below(folder, entry->d_name, limit_bytes, depth + 1);
    } else if (static_cast<uint64_t>(status.st_size) > limit_bytes) {
      const int file = open_log_file(folder, entry->d_name, O_WRONLY);
      if (file < 0) continue;
      drop_head(file, limit_bytes);
      close(file);
    }
  }
  closedir(listing);
}

}  // namespace

std::string log_segment_name(std::string_view stream, uint64_t offset) {
  return offset == 0 ? std::string(stream) : std::string(stream) + "." + std::to_string(offset);
}

std::optional<uint64_t> log_segment_offset(std::string_view stream, std::string_view file_name) {
  uint64_t offset = 0;
  if (file_name.size() > stream.size()) {
    std::from_chars(file_name.data() + stream.size() + 1, file_name.data() + file_name.size(),
                    offset);
  }
  if (log_segment_name(stream, offset) != file_name) return std::nullopt;
  return offset;
}

CappedLog::CappedLog(int folder, std::string stream, uint64_t limit_bytes)
    : folder_(folder),
      stream_(std::move(stream)),
      segment_bytes_(std::max<uint64_t>(1, limit_bytes / kLogSegments)) {
  begin_segment();
}

CappedLog::~CappedLog() {
  if (file_ >= 0) close(file_);
}

void CappedLog::append(std::string_view bytes) {
  while (!bytes.empty()) {
    if (file_ < 0 || offset_ - segments_.back() == segment_bytes_) begin_segment();
    const size_t room = segment_bytes_ - (offset_ - segments_.back());
    const ssize_t written = write(file_, bytes.data(), std::min(room, bytes.size()));
    if (written <= 0) {
      if (file_ >= 0) close(file_);
      file_ = -1;
      offset_ += bytes.size();
      return;
    }
    offset_ += written;
    bytes.remove_prefix(written);
  }
}

void CappedLog::begin_segment() {
  if (file_ >= 0) close(file_);
  if (segments_.size() == kLogSegments) {
    unlinkat(folder_, log_segment_name(stream_, segments_.front()).c_str(), 0);
    segments_.pop_front();
  }
  segments_.push_back(offset_);
  file_ = openat(folder_, log_segment_name(stream_, offset_).c_str(),
                 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file_ < 0 || have_same_owner(folder_, file_)) return;
  struct stat folder{};
  if (fstat(folder_, &folder) != 0 || fchown(file_, folder.st_uid, folder.st_gid) != 0) {
    close(std::exchange(file_, -1));
  }
}

int open_log_file(int folder, const char* name, int access) {
  const int file = openat(folder, name, access | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return -1;
  struct stat status{};
  // The count of names is not enough: a link to another's file can be removed once it is open.
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink <= 1 &&
      have_same_owner(folder, file)) {
    return file;
  }
  close(file);
  return -1;
}

void drop_heads_of_logs(int folder, uint64_t limit_bytes) {
  drop_heads_below(folder, ".", limit_bytes, 0);
}

}  // namespace heddle
