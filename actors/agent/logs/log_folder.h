#pragma once

#include <kj/io.h>

#include <map>
#include <optional>
#include <set>
#include <string>

#include "actors/agent/supervisor/capped_log.h"

namespace heddle {

// Reads one container's logs: the two that its supervisor keeps in segments, and the files that it
// writes itself. It follows no link, symbolic or hard, and shows only files of the folder's owner.
class LogFolder {
 public:
  struct Piece {
    uint64_t offset = 0;  // Greater than the offset asked for, if the bytes there are gone.
    std::string data;
    bool more = false;
    // The gap before `offset` is from a failed write, not from the size cap.
    bool unwritten = false;
    uint64_t log_end = 0;
  };
  struct Entry {
    uint64_t end = 0;
    std::pair<int64_t, int64_t> changed_at;  // Seconds and nanoseconds.
  };

  // `folder` may hold -1.
  explicit LogFolder(kj::AutoCloseFd folder);

  bool exists() const { return folder_.get() >= 0; }
  // The name of the log that has this standard stream of the program.
  std::string name_of(LogNames stream) const;
  // The logs, by their paths below the folder.
  std::map<std::string, Entry> list() const;
  // Nothing if there is no such log.
  std::optional<Piece> read(const std::string& name, uint64_t offset, size_t most_bytes) const;
  // The end of a log, trimmed. It starts at a line's start if one is near, and never within a
  // character.
  std::string tail(const std::string& name, size_t most_bytes) const;
  // The sum of the sizes of all its files, less what the cap has dropped.
  uint64_t size() const;
  // Removes a log of the program's own if it has this size and no process has it open.
  bool remove_if_closed(const std::string& name, uint64_t size) const;

 private:
  bool is_segmented(const std::string& name) const;
  std::set<uint64_t> segments_of(const std::string& name) const;
  kj::AutoCloseFd open_file(const std::string& path) const;
  std::optional<Piece> read_once(const std::string& name, uint64_t offset, size_t most_bytes) const;

  kj::AutoCloseFd folder_;
  bool has_own_logs_ = false;
};

}  // namespace heddle
