#pragma once

#include "tools/client/job_console.h"

namespace heddle {

// A reader's place in one log. It turns chunks into whole lines, and gives notice of any gaps.
class LogLines {
 public:
  // A longer line is passed on in pieces.
  static constexpr size_t kMaxLineBytes = size_t{4} << 20;

  // `title` is how notices name it: "standard output".
  LogLines(LogSource source, std::string title)
      : source_(std::move(source)), title_(std::move(title)) {}

  const LogSource& source() const { return source_; }
  uint64_t offset() const { return offset_; }
  // Whether the node has reported bytes that are still to be read.
  bool is_behind() const { return end_ > offset_; }
  bool has_lost_bytes() const { return has_lost_bytes_; }

  // Takes the log's current size. If that is less than was read, the writer has truncated it, and
  // reading starts again from 0.
  void note_size(uint64_t end);
  void note_end(uint64_t end) { end_ = std::max(end_, end); }
  // Passes on the chunk's whole lines. True if there was a gap before its data.
  bool take(wire::LogChunk::Reader chunk, LogSink& sink);
  // Passes on a last line that lacks a line break, or tells of bytes that are missing at the end.
  void finish(LogSink& sink);

 private:
  struct Gap {
    uint64_t until = 0;
    bool unwritten = false;
  };

  std::string_view skip(Gap gap, std::string_view data, LogSink& sink);
  void pass_whole_lines(std::string_view data, LogSink& sink);

  LogSource source_;
  std::string title_;
  uint64_t offset_ = 0;
  uint64_t end_ = 0;
  std::string unfinished_line_;
  std::optional<Gap> last_gap_;  // A gap with no data after it yet, which may still grow.
  bool has_lost_bytes_ = false;
};

}  // namespace heddle
