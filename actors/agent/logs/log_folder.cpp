#include "actors/agent/logs/log_folder.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <functional>

#include "actors/agent/isolation/folder_tree.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr int kDeepestLogFolder = 32;
constexpr size_t kMostLogFolderEntries = 1'000'000;

uid_t owner_of(int file) {
  struct stat status{};
  return fstat(file, &status) == 0 ? status.st_uid : static_cast<uid_t>(-1);
}

kj::AutoCloseFd open_owners_subfolder(int parent, const std::string& name) {
  kj::AutoCloseFd folder = open_subfolder(parent, name);
  return owner_of(folder.get()) == owner_of(parent) ? std::move(folder) : kj::AutoCloseFd();
}

// Visits the regular files.
struct LogFolderWalk {
  void enter(int folder, const std::string& prefix, int depth) {
    for (const std::string& name : names_in(folder)) {
      struct stat status{};
      if (++entries > kMostLogFolderEntries) return;
      if (fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
      if (S_ISREG(status.st_mode)) {
        visit(prefix + name, status);
      } else if (S_ISDIR(status.st_mode) && depth < kDeepestLogFolder) {
        enter(open_owners_subfolder(folder, name).get(), prefix + name + '/', depth + 1);
      }
    }
  }

  std::function<void(const std::string& path, const struct stat& status)> visit;
  size_t entries = 0;
};

uint64_t size_of_file(int file) { return std::max<off_t>(0, lseek(file, 0, SEEK_END)); }

// The length of the hole that the size cap has punched at the file's start. Only standard streams
// are capped; in any other file, a hole is the writer's own.
uint64_t bytes_dropped_from(int file, const std::string& name) {
  return names_standard_stream(name) ? std::max<off_t>(0, lseek(file, 0, SEEK_DATA)) : 0;
}

}  // namespace

LogFolder::LogFolder(kj::AutoCloseFd folder) : folder_(std::move(folder)) {
  has_own_logs_ = std::ranges::any_of(names_in(folder_.get()), [](const std::string& name) {
    return log_segment_offset(kOutputLog.beside_own, name) ||
           log_segment_offset(kErrorLog.beside_own, name);
  });
}

std::string LogFolder::name_of(LogNames stream) const {
  return has_own_logs_ && open_file(stream.usual).get() < 0 ? stream.beside_own : stream.usual;
}

bool LogFolder::is_segmented(const std::string& name) const {
  return has_own_logs_ ? name == kOutputLog.beside_own || name == kErrorLog.beside_own
                       : name == kOutputLog.usual || name == kErrorLog.usual;
}

std::set<uint64_t> LogFolder::segments_of(const std::string& name) const {
  if (!is_segmented(name)) return open_file(name).get() < 0 ? std::set<uint64_t>() : std::set{0UL};
  std::set<uint64_t> segments;
  for (const std::string& each : names_in(folder_.get())) {
    if (const auto start = log_segment_offset(name, each)) segments.insert(*start);
  }
  return segments;
}

kj::AutoCloseFd LogFolder::open_file(const std::string& path) const {
  const std::vector<std::string> parts = absl::StrSplit(path, '/');
  if (path.find('\0') != path.npos || std::ranges::count(parts, "..") > 0) return {};
  kj::AutoCloseFd below;
  int parent = folder_.get();
  for (size_t i = 0; i + 1 < parts.size(); ++i) {
    below = open_owners_subfolder(parent, parts[i]);
    parent = below.get();
  }
  return kj::AutoCloseFd(open_log_file(parent, parts.back().c_str(), O_RDONLY));
}

std::map<std::string, LogFolder::Entry> LogFolder::list() const {
  std::map<std::string, Entry> entries;
  const uid_t owner = owner_of(folder_.get());
  LogFolderWalk{[&](const std::string& path, const struct stat& status) {
    if (status.st_uid != owner || status.st_nlink > 1) return;
    const std::string stem = path.substr(0, path.rfind('.'));
    const auto start = is_segmented(stem) ? log_segment_offset(stem, path) : std::nullopt;
    Entry& entry = entries[start ? stem : path];
    entry.end = std::max<uint64_t>(entry.end, start.value_or(0) + status.st_size);
    entry.changed_at = {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
  }}.enter(folder_.get(), "", 0);
  return entries;
}

uint64_t LogFolder::size() const {
  uint64_t bytes = 0;
  LogFolderWalk{[&](const std::string& path, const struct stat& status) {
    const uint64_t on_disk = status.st_blocks * uint64_t{S_BLKSIZE};
    const auto length = static_cast<uint64_t>(status.st_size);
    bytes += names_standard_stream(path) ? std::min(length, on_disk) : length;
  }}.enter(folder_.get(), "", 0);
  return bytes;
}

bool LogFolder::remove_if_closed(const std::string& name, uint64_t size) const {
  if (is_segmented(name) || has_any_of(name, "/")) return false;
  const kj::AutoCloseFd file = open_file(name);
  // The kernel grants a write lease only on a file that nobody else has open. Whoever opens it
  // meanwhile sends this process a signal, so that must be one that is ignored.
  if (fcntl(file.get(), F_SETSIG, SIGURG) != 0 || fcntl(file.get(), F_SETLEASE, F_WRLCK) != 0)
    return false;
  struct stat leased{};
  struct stat named{};
  return fstat(file.get(), &leased) == 0 && static_cast<uint64_t>(leased.st_size) == size &&
         fstatat(folder_.get(), name.c_str(), &named, AT_SYMLINK_NOFOLLOW) == 0 &&
         named.st_ino == leased.st_ino && fcntl(file.get(), F_GETLEASE) == F_WRLCK &&
         unlinkat(folder_.get(), name.c_str(), 0) == 0;
}

std::optional<LogFolder::Piece> LogFolder::read(const std::string& name, uint64_t offset,
                                                size_t most_bytes) const {
  auto piece = read_once(name, offset, most_bytes);
  // A listing can miss a segment that is made meanwhile, so a gap needs a second look.
  return !piece || piece->offset > offset ? read_once(name, offset, most_bytes) : piece;
}

std::optional<LogFolder::Piece> LogFolder::read_once(const std::string& name, uint64_t offset,
                                                     size_t most_bytes) const {
  const std::set<uint64_t> segments = segments_of(name);
  if (segments.empty()) return std::nullopt;
  const uint64_t last = *segments.rbegin();
  Piece piece{.offset = std::max(offset, last),
              .log_end = last + size_of_file(open_file(log_segment_name(name, last)).get())};
  for (const uint64_t start : segments) {
    const kj::AutoCloseFd file = open_file(log_segment_name(name, start));
    if (file.get() < 0) continue;
    const uint64_t end = start + size_of_file(file.get());
    const uint64_t from =
        std::max(offset, start + (is_segmented(name) ? 0 : bytes_dropped_from(file.get(), name)));
    if (from < end) {
      std::string data(std::min<uint64_t>(most_bytes, end - from), '\0');
      const ssize_t count =
          pread(file.get(), data.data(), data.size(), static_cast<off_t>(from - start));
      if (count < 0) return std::nullopt;
      data.resize(count);
      piece.offset = from;
      piece.data = std::move(data);
      piece.more = from + count < end || start != last;
      piece.log_end = std::max(piece.log_end, end);
      break;
    }
    // The cap drops only the oldest segments, so a gap after one is a failed write.
    piece.unwritten = true;
  }
  piece.unwritten &= piece.offset > offset;
  return piece;
}

std::string LogFolder::tail(const std::string& name, size_t most_bytes) const {
  const uint64_t end = read(name, UINT64_MAX, 0).value_or(Piece()).log_end;
  const uint64_t start = end - std::min<uint64_t>(end, most_bytes);
  std::string text;
  for (uint64_t offset = start; offset < end;) {
    const auto piece = read(name, offset, end - offset);
    if (!piece || piece->data.empty()) break;
    text += piece->data;
    offset = piece->offset + piece->data.size();
  }
  if (start > 0) {
    const size_t line_break = text.find('\n');
    const auto whole = std::ranges::find_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
    text.erase(0, line_break < text.size() / 2 ? line_break : whole - text.begin());
  }
  return std::string(trimmed(text));
}

}  // namespace heddle
