#include "actors/agent/supervisor/capped_log.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <utility>

namespace heddle {
namespace {

constexpr size_t kLogSegments = 4;
// Each failed write starts a segment, so a disk that keeps filling up could leave very many.
constexpr size_t kMostLogSegments = 1024;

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
  begin_segment(0);
}

CappedLog::~CappedLog() {
  if (file_ >= 0) close(file_);
}

void CappedLog::append(std::string_view bytes) {
  while (!bytes.empty()) {
    if (const Segment last = segments_.back(); last.bytes >= segment_bytes_ && !is_full()) {
      drop_surplus();
      begin_segment(last.start + last.bytes);
    } else if (file_ < 0) {
      create_last_segment();
    }
    Segment& last = segments_.back();
    const size_t room = last.bytes < segment_bytes_ ? segment_bytes_ - last.bytes : bytes.size();
    const ssize_t written =
        file_ < 0 ? -1 : write(file_, bytes.data(), std::min(room, bytes.size()));
    if (written <= 0) return lose(bytes.size(), errno);
    last.bytes += written;
    bytes.remove_prefix(written);
  }
}

void CappedLog::note_read(uint64_t offset) { read_until_ = std::max(read_until_, offset); }

bool CappedLog::is_full() const {
  if (!followed_) return false;
  if (segments_.back().bytes < segment_bytes_ && segments_.size() < kMostLogSegments) return false;
  const size_t surplus = surplus_segments();
  return surplus > 0 && segments_[surplus - 1].start + segments_[surplus - 1].bytes > read_until_;
}

size_t CappedLog::surplus_segments() const {
  size_t kept = 0;
  for (uint64_t bytes = 0; kept < std::min(segments_.size(), kMostLogSegments - 1) &&
                           bytes < (kLogSegments - 1) * segment_bytes_;) {
    bytes += segments_[segments_.size() - ++kept].bytes;
  }
  return segments_.size() - kept;
}

void CappedLog::drop_surplus() {
  for (size_t surplus = surplus_segments(); surplus > 0; --surplus) {
    unlinkat(folder_, log_segment_name(stream_, segments_.front().start).c_str(), 0);
    segments_.pop_front();
  }
}

void CappedLog::begin_segment(uint64_t start) {
  if (file_ >= 0) close(file_);
  segments_.push_back({start});
  create_last_segment();
}

void CappedLog::create_last_segment() {
  file_ = openat(folder_, log_segment_name(stream_, segments_.back().start).c_str(),
                 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file_ < 0 || have_same_owner(folder_, file_)) return;
  struct stat folder{};
  if (fstat(folder_, &folder) != 0 || fchown(file_, folder.st_uid, folder.st_gid) != 0) {
    close(std::exchange(file_, -1));
  }
}

void CappedLog::lose(uint64_t bytes, int cause) {
  loss_ = {loss_.bytes + bytes, cause};
  const Segment last = segments_.back();
  // The first segment stays even if it is empty, or readers would blame the gap on the cap.
  if (last.bytes == 0 && segments_.size() > 1) {
    unlinkat(folder_, log_segment_name(stream_, last.start).c_str(), 0);
    segments_.pop_back();
  } else if (segments_.size() >= kMostLogSegments && !is_full()) {
    drop_surplus();
  }
  begin_segment(last.start + last.bytes + bytes);
}

int open_log_file(int folder, const char* name, int access) {
  const int file = openat(folder, name, access | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return -1;
  struct stat status{};
  // The link count alone is not enough: a user could remove a hard link to someone else's file
  // between the open and this check.
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink <= 1 &&
      have_same_owner(folder, file)) {
    return file;
  }
  close(file);
  return -1;
}

bool names_standard_stream(std::string_view name) {
  const std::string_view ending = name.substr(name.rfind('.') + 1);
  return name.find('/') == name.npos && (ending == kOutputLog.usual || ending == kErrorLog.usual);
}

void drop_heads_of_standard_streams(int folder, uint64_t limit_bytes) {
  const int own = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (own < 0) return;
  DIR* const listing = fdopendir(own);
  if (listing == nullptr) return void(close(own));
  while (const dirent* entry = readdir(listing)) {
    struct stat status{};
    if (!names_standard_stream(entry->d_name) ||
        fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        static_cast<uint64_t>(status.st_size) <= limit_bytes) {
      continue;
    }
    const int file = open_log_file(folder, entry->d_name, O_WRONLY);
    if (file < 0) continue;
    drop_head(file, limit_bytes);
    close(file);
  }
  closedir(listing);
}

}  // namespace heddle
