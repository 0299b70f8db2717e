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
    uint64_t offset = 0;  // Past the one asked for, if those bytes are gone.
    std::string data;
    bool more = false;
    bool unwritten = false;  // It was the disk that refused them, and not the cap.
    uint64_t log_end = 0;
  };
  struct Entry {
    uint64_t end = 0;
    std::pair<int64_t, int64_t> changed_at;  // Seconds and nanoseconds.
  };

  // `folder` may hold -1.
  explicit LogFolder(kj::AutoCloseFd folder);

  bool exists() const { return folder_.get() >= 0; }
  // The log that has the program's standard output, or its standard error.
  std::string name_of(LogNames stream) const;
  // By their paths below the folder.
  std::map<std::string, Entry> list() const;
  // Nothing if there is no such log.
  std::optional<Piece> read(const std::string& name, uint64_t offset, size_t most_bytes) const;
  // Whole lines where it can, whole characters always, and no space around them.
  std::string tail(const std::string& name, size_t most_bytes) const;
  // The sum of the sizes of all its files, less what the cap has dropped.
  uint64_t size() const;

 private:
  bool is_segmented(const std::string& name) const;
  std::set<uint64_t> segments_of(const std::string& name) const;
  kj::AutoCloseFd open_file(const std::string& path) const;
  std::optional<Piece> read_once(const std::string& name, uint64_t offset, size_t most_bytes) const;

  kj::AutoCloseFd folder_;
  bool has_own_logs_ = false;
};

}  // namespace heddle
