#pragma once

#include "tools/client/job_console.h"

namespace heddle {

// A reader's place in one log. It turns chunks into whole lines, and tells of what is missing.
class LogLines {
 public:
  // A longer line is passed on in pieces.
  static constexpr size_t kMaxLineBytes = size_t{4} << 20;

  // `title` is how notices name it: "standard output".
  LogLines(LogSource source, std::string title)
      : source_(std::move(source)), title_(std::move(title)) {}

  const LogSource& source() const { return source_; }
  uint64_t offset() const { return offset_; }
  // The node has told of bytes that are still to be read.
  bool is_behind() const { return end_ > offset_; }
  bool has_lost_bytes() const { return has_lost_bytes_; }

  // It has this many bytes now. Fewer than were read means that its writer has begun it anew.
  void note_size(uint64_t end);
  void note_end(uint64_t end) { end_ = std::max(end_, end); }
  // True if bytes before its data were missing.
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
  std::optional<Gap> last_gap_;  // With nothing after it yet, so it may still grow.
  bool has_lost_bytes_ = false;
};

}  // namespace heddle
