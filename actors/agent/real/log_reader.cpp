#include "actors/agent/real/log_reader.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "actors/agent/real/folder_tree.h"
#include "actors/agent/supervisor/capped_log.h"
#include "actors/runtime/wire_values.h"
#include "policies/setting_text.h"

namespace heddle {
namespace {

constexpr size_t kLogAnswerBytes = size_t{1} << 20;
constexpr off_t kLogTailBytes = 4096;
constexpr size_t kMostErrorLogs = 2;

struct LogPiece {
  uint64_t offset = 0;
  std::string data;
  bool more = false;
  uint64_t log_end = 0;
};

std::set<uint64_t> segments_of(int folder, std::string_view stream) {
  std::set<uint64_t> segments;
  for (const std::string& name : names_in(folder)) {
    if (const auto start = log_segment_offset(stream, name)) segments.insert(*start);
  }
  return segments;
}

// A cursor does not say which attempt its container is of.
kj::AutoCloseFd open_container_logs(int parent, ApplicationId application, ContainerId id) {
  const std::string of_first_attempt = container_name(application, id);
  kj::AutoCloseFd folder = open_subfolder(parent, of_first_attempt);
  if (folder.get() >= 0) return folder;
  const size_t attempt_end = of_first_attempt.rfind('_');
  const std::string before =
      of_first_attempt.substr(0, of_first_attempt.rfind('_', attempt_end - 1));
  const std::string after = of_first_attempt.substr(attempt_end);
  for (const std::string& name : names_in(parent)) {
    if (name.starts_with(before) && name.ends_with(after)) return open_subfolder(parent, name);
  }
  return {};
}

uint64_t end_of_log(int folder, std::string_view stream, const std::set<uint64_t>& segments) {
  if (segments.empty()) return 0;
  const uint64_t start = *segments.rbegin();
  const kj::AutoCloseFd file(
      open_log_file(folder, log_segment_name(stream, start).c_str(), O_RDONLY));
  return start + std::max<off_t>(0, lseek(file.get(), 0, SEEK_END));
}

LogPiece read_piece(int folder, LogNames log, uint64_t offset, size_t most_bytes) {
  std::string_view stream = log.usual;
  std::set<uint64_t> segments = segments_of(folder, stream);
  if (segments.empty()) segments = segments_of(folder, stream = log.beside_own);
  for (const uint64_t start : segments) {
    const kj::AutoCloseFd file(
        open_log_file(folder, log_segment_name(stream, start).c_str(), O_RDONLY));
    struct stat status{};
    if (fstat(file.get(), &status) != 0) continue;
    const uint64_t end = start + status.st_size;
    const off_t dropped_bytes = std::max<off_t>(0, lseek(file.get(), 0, SEEK_DATA));
    LogPiece piece{std::max(offset, start + dropped_bytes)};
    if (piece.offset >= end) continue;
    piece.data.resize(std::min<uint64_t>(most_bytes, end - piece.offset));
    const ssize_t count = pread(file.get(), piece.data.data(), piece.data.size(),
                                static_cast<off_t>(piece.offset - start));
    if (count < 0) continue;
    piece.data.resize(count);
    piece.more = piece.offset + count < end || start != *segments.rbegin();
    piece.log_end = end_of_log(folder, stream, segments);
    return piece;
  }
  return {.offset = offset, .log_end = end_of_log(folder, stream, segments)};
}

}  // namespace

Message answer_read_logs(wire::ReadLogs::Reader request,
                         const std::vector<std::filesystem::path>& log_roots) {
  const ApplicationId application = from_wire(request.getApplication());
  std::vector<kj::AutoCloseFd> application_folders;
  application_folders.reserve(log_roots.size());
  for (const auto& root : log_roots) {
    application_folders.push_back(
        open_subfolder(open_subfolder(AT_FDCWD, root).get(), to_string(application)));
  }
  return Message::make<wire::Logs>([&](wire::Logs::Builder logs) {
    logs.setCall(request.getCall());
    auto chunks = logs.initChunks(request.getCursors().size());
    size_t budget = kLogAnswerBytes;
    for (unsigned i = 0; i < chunks.size(); ++i) {
      const auto cursor = request.getCursors()[i];
      kj::AutoCloseFd folder;
      for (const auto& parent : application_folders) {
        if (folder.get() >= 0) break;
        folder = open_container_logs(parent.get(), application, {cursor.getContainer()});
      }
      const LogPiece piece = read_piece(
          folder.get(), cursor.getStream() == wire::LogStream::OUTPUT ? kOutputLog : kErrorLog,
          cursor.getOffset(), budget);
      budget -= piece.data.size();
      chunks[i].setCursor(cursor);
      chunks[i].getCursor().setOffset(piece.offset);
      chunks[i].setData(kj::arrayPtr(piece.data.data(), piece.data.size()).asBytes());
      chunks[i].setMore(piece.more);
      chunks[i].setEnd(piece.log_end);
      chunks[i].setMissing(folder.get() < 0);
    }
  });
}

std::string describe_error_logs(const std::filesystem::path& log_folder) {
  const kj::AutoCloseFd folder = open_subfolder(
      open_subfolder(AT_FDCWD, log_folder.parent_path()).get(), log_folder.filename());
  std::set<std::string> own;  // Frameworks name theirs variously: AppMaster.stderr, jobmanager.err.
  for (const std::string& name : names_in(folder.get())) {
    const bool is_errors = lower_case(name).ends_with(kErrorLog.usual) || name.ends_with(".err");
    if (is_errors && name != kErrorLog.beside_own && own.size() < kMostErrorLogs) own.insert(name);
  }
  std::vector<std::string> names{kErrorLog.beside_own};
  names.insert(names.end(), own.begin(), own.end());
  std::string description;
  for (const std::string& name : names) {
    const std::string tail = tail_of_log(folder.get(), name);
    if (!tail.empty()) description += fmt::format("\nThe end of {}:\n{}", name, tail);
  }
  return description;
}

std::string tail_of_log(int folder, const std::string& name) {
  const std::set<uint64_t> segments = segments_of(folder, name);
  if (segments.empty()) return {};
  const kj::AutoCloseFd file(
      open_log_file(folder, log_segment_name(name, *segments.rbegin()).c_str(), O_RDONLY));
  const off_t start = std::max<off_t>(0, lseek(file.get(), 0, SEEK_END) - kLogTailBytes);
  std::string tail(kLogTailBytes, '\0');
  tail.resize(std::max<ssize_t>(0, pread(file.get(), tail.data(), tail.size(), start)));
  const size_t torn_line_end = tail.find('\n');
  if (start > 0 && torn_line_end < tail.size() / 2) tail.erase(0, torn_line_end);
  return std::string(trimmed(tail));
}

}  // namespace heddle
