#include "tools/client/log_lines.h"

#include <fmt/core.h>

#include "policies/config/keys/agent_keys.h"

namespace heddle {

void LogLines::note_size(uint64_t end) {
  if (end < offset_) {
    offset_ = 0;
    // The rest of that line will never come.
    if (!unfinished_line_.empty()) unfinished_line_ += '\n';
  }
  end_ = end;
}

bool LogLines::take(wire::LogChunk::Reader chunk, LogSink& sink) {
  std::string_view data(chunk.getData().asChars().begin(), chunk.getData().size());
  const uint64_t start = chunk.getCursor().getOffset();
  const uint64_t end = start + data.size();
  last_gap_ = start > offset_ ? std::optional(Gap{start, chunk.getUnwritten()}) : std::nullopt;
  if (data.empty()) return false;
  const bool skipped = last_gap_.has_value();
  if (skipped) data = skip(*last_gap_, data, sink);
  offset_ = end;
  pass_whole_lines(data, sink);
  return skipped;
}

void LogLines::finish(LogSink& sink) {
  if (last_gap_) skip(*last_gap_, {}, sink);
  if (unfinished_line_.empty()) return;
  sink.write(source_, unfinished_line_);
  sink.end_unfinished_line(source_);
  unfinished_line_.clear();
}

// The partial lines on both sides of the gap are dropped too, or they would look like whole lines
// of the task's.
std::string_view LogLines::skip(Gap gap, std::string_view data, LogSink& sink) {
  const size_t line_break = data.find('\n');
  const size_t torn_bytes = line_break == data.npos ? 0 : line_break + 1;
  const uint64_t bytes = unfinished_line_.size() + gap.until - offset_ + torn_bytes;
  sink.notice(
      gap.unwritten
          ? fmt::format("the node of {} could not write its log, as when the disk of {} is full; "
                        "{} bytes of its {} were lost here",
                        source_.owner(), keys::kLogFolders, bytes, title_)
          : fmt::format(
                "{} wrote more than its log keeps ({}); {} bytes of its {} were dropped here",
                source_.owner(), keys::kLogMaxBytes, bytes, title_));
  has_lost_bytes_ = true;
  unfinished_line_.clear();
  offset_ = gap.until;
  last_gap_.reset();
  return data.substr(torn_bytes);
}

void LogLines::pass_whole_lines(std::string_view data, LogSink& sink) {
  std::string& held = unfinished_line_;
  if (const size_t last_break = data.rfind('\n'); last_break != data.npos) {
    sink.write(source_, held.append(data.substr(0, last_break + 1)));
    held = std::string(data.substr(last_break + 1));
  } else if (held.append(data).size() >= kMaxLineBytes) {
    sink.write(source_, held);
    held.clear();
  }
}

}  // namespace heddle
