#include "actors/agent/logs/log_reader.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>

#include <map>
#include <optional>
#include <utility>

#include "actors/agent/isolation/folder_tree.h"
#include "actors/agent/logs/log_retention.h"
#include "actors/agent/supervisor/capped_log.h"
#include "actors/agent/supervisor/run_files.h"
#include "actors/runtime/wire_values.h"
#include "policies/model/ids.h"

namespace heddle {
namespace {

constexpr size_t kLogAnswerBytes = size_t{1} << 20;
constexpr size_t kMostFilesInChunk = 1000;
constexpr size_t kBytesBesideFileName = 24;
constexpr int64_t kLongestErrorTailBytes = 1 << 20;

// An application's log folders, one on each disk that has any.
class ApplicationLogs {
 public:
  ApplicationLogs(const NodeFolders& folders, ApplicationId application)
      : application_(application), folders_(open_application_logs(folders, application)) {}

  const std::vector<kj::AutoCloseFd>& folders() const { return folders_; }

  // A folder's name includes the attempt, which a cursor does not give. So this tries the first
  // attempt, and then any other, for which it lists the folders once.
  kj::AutoCloseFd open(ContainerId id) {
    const std::string of_first_attempt = container_name(application_, id);
    for (size_t i = 0; i < folders_.size(); ++i) {
      auto folder =
          open_subfolder(folders_[(id.value + i) % folders_.size()].get(), of_first_attempt);
      if (folder.get() >= 0) return folder;
    }
    if (!std::exchange(is_listed_, true)) list();
    const auto found = listed_.find(without_attempt(of_first_attempt));
    return found == listed_.end() ? kj::AutoCloseFd()
                                  : open_subfolder(found->second.first, found->second.second);
  }

 private:
  static std::string without_attempt(const std::string& name) {
    const size_t end = name.rfind('_');
    return end == name.npos ? name : name.substr(0, name.rfind('_', end - 1)) + name.substr(end);
  }

  void list() {
    for (const kj::AutoCloseFd& folder : folders_) {
      for (const std::string& name : names_in(folder.get())) {
        listed_.try_emplace(without_attempt(name), folder.get(), name);
      }
    }
  }

  const ApplicationId application_;
  const std::vector<kj::AutoCloseFd> folders_;
  bool is_listed_ = false;
  std::map<std::string, std::pair<int, std::string>> listed_;  // Each one's parent and name.
};

std::string file_of(wire::LogCursor::Reader cursor) {
  return {cursor.getFile().begin(), cursor.getFile().end()};
}

using LogEntries = std::map<std::string, LogFolder::Entry>;

LogEntries as_entries(const std::set<std::string>& names) {
  LogEntries entries;
  for (const std::string& name : names) entries.try_emplace(entries.end(), name);
  return entries;
}

// These two return how much of the answer's room they took.

size_t write_listing(const LogEntries& entries, wire::LogCursor::Reader cursor, size_t room,
                     wire::LogChunk::Builder chunk) {
  const auto first = entries.upper_bound(file_of(cursor));
  auto end = first;
  size_t count = 0;
  size_t bytes = 0;
  for (; end != entries.end() && count < kMostFilesInChunk; ++end, ++count) {
    if (bytes + end->first.size() + kBytesBesideFileName > room) break;
    bytes += end->first.size() + kBytesBesideFileName;
  }
  auto entry = first;
  for (auto file : chunk.initFiles(count)) {
    file.setName(kj::arrayPtr(entry->first.data(), entry->first.size()).asBytes());
    file.setEnd(entry++->second.end);
  }
  chunk.setMore(end != entries.end());
  return bytes;
}

size_t write_piece(const LogFolder& folder, wire::LogCursor::Reader cursor, size_t room,
                   wire::LogChunk::Builder chunk) {
  const LogNames stream = cursor.getStream() == wire::LogStream::OUTPUT ? kOutputLog : kErrorLog;
  const auto piece =
      folder.read(cursor.hasFile() ? file_of(cursor) : folder.name_of(stream), cursor.getOffset(),
                  cursor.getWant() == wire::LogCursor::Want::DATA ? room : 0);
  chunk.setMissing(!piece);
  if (!piece) return 0;
  chunk.getCursor().setOffset(piece->offset);
  chunk.setData(kj::arrayPtr(piece->data.data(), piece->data.size()).asBytes());
  chunk.setMore(piece->more);
  chunk.setEnd(piece->log_end);
  chunk.setUnwritten(piece->unwritten);
  return piece->data.size();
}

bool is_from_follower(wire::ReadLogs::Reader request) {
  bool is_followed = false;
  for (const auto cursor : request.getCursors()) is_followed |= cursor.getFollower() != 0;
  return is_followed;
}

// Hadoop writes {a,b} where fnmatch has @(a|b).
std::string fnmatch_pattern(std::string_view glob) {
  std::string pattern;
  int depth = 0;
  for (const char character : glob) {
    if (character == '{') {
      ++depth;
      pattern += "@(";
    } else if (character == '}' && depth > 0) {
      --depth;
      pattern += ')';
    } else {
      pattern += character == ',' && depth > 0 ? '|' : character;
    }
  }
  return pattern;
}

}  // namespace

Message answer_read_logs(wire::ReadLogs::Reader request, const NodeFolders& folders) {
  const ApplicationId application = from_wire(request.getApplication());
  if (is_from_follower(request)) delay_log_retention(folders, application, kFollowerTimeout);
  ApplicationLogs application_logs(folders, application);
  return Message::make<wire::Logs>([&](wire::Logs::Builder logs) {
    logs.setCall(request.getCall());
    if (request.getEnded() && application_logs.folders().empty()) logs.setUnmet(request);
    auto chunks = logs.initChunks(request.getCursors().size());
    size_t room = kLogAnswerBytes;
    std::optional<LogFolder> opened;  // A container's cursors come together.
    for (unsigned i = 0; i < chunks.size(); ++i) {
      const auto cursor = request.getCursors()[i];
      if (!opened || cursor.getContainer() != request.getCursors()[i - 1].getContainer()) {
        opened.emplace(cursor.getContainer() == 0 ? kj::AutoCloseFd()
                                                  : application_logs.open({cursor.getContainer()}));
      }
      const LogFolder& folder = *opened;
      // Not a copy of the cursor, whose file's name may be of any length.
      auto echo = chunks[i].initCursor();
      echo.setContainer(cursor.getContainer());
      echo.setStream(cursor.getStream());
      echo.setOffset(cursor.getOffset());
      chunks[i].setKnowsFiles(true);
      if (cursor.getWant() != wire::LogCursor::Want::FILES) {
        room -= write_piece(folder, cursor, room, chunks[i]);
      } else if (cursor.getContainer() == 0) {
        room -= write_listing(as_entries(containers_with_logs(folders, application)), cursor, room,
                              chunks[i]);
      } else {
        room -= write_listing(folder.list(), cursor, room, chunks[i]);
        chunks[i].setMissing(!folder.exists());
      }
    }
  });
}

std::set<std::string> containers_with_logs(const NodeFolders& folders, ApplicationId application) {
  std::set<std::string> names;
  for (const kj::AutoCloseFd& folder : open_application_logs(folders, application)) {
    for (std::string& name : names_in(folder.get())) names.insert(std::move(name));
  }
  return names;
}

LogFolder open_container_logs(const NodeFolders& folders, ApplicationId application,
                              const std::string& container) {
  for (const kj::AutoCloseFd& folder : open_application_logs(folders, application)) {
    if (auto found = open_subfolder(folder.get(), container); found.get() >= 0)
      return LogFolder(std::move(found));
  }
  return LogFolder(kj::AutoCloseFd());
}

LogFolder open_log_folder(const std::filesystem::path& path) {
  return LogFolder(
      open_subfolder(open_subfolder(AT_FDCWD, path.parent_path()).get(), path.filename()));
}

std::string describe_error_logs(const LogFolder& folder, const MachineSettings& settings) {
  const std::string pattern = fnmatch_pattern(settings.error_log_pattern);
  std::vector<std::string> names{kErrorLog.beside_own};
  LogFolder::Entry latest;
  for (const auto& [name, entry] : folder.list()) {
    if (name == names.front() || entry.end == 0 ||
        (names.size() > 1 && entry.changed_at <= latest.changed_at) ||
        fnmatch(pattern.c_str(), name.c_str(), FNM_EXTMATCH | FNM_PATHNAME) != 0) {
      continue;
    }
    names = {kErrorLog.beside_own, name};
    latest = entry;
  }
  const int64_t tail_bytes = std::min(settings.error_tail_bytes, kLongestErrorTailBytes);
  std::string description;
  for (const std::string& name : names) {
    const std::string tail = folder.tail(name, tail_bytes);
    if (!tail.empty()) description += fmt::format("\nThe end of {}:\n{}", name, tail);
  }
  return description;
}

}  // namespace heddle
