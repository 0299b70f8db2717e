#include "tools/client/job_console.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "tools/cli/terminal.h"

namespace heddle {
namespace {

constexpr size_t kMostUnwrittenBytes = size_t{8} << 20;
constexpr const char* kEraseLine = "\r\x1b[K";

bool can_redraw_standard_error() {
  const char* const terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::string LogSource::owner() const {
  return task == kNoTaskIndex ? container_name : fmt::format("task {}", task);
}

JobConsole::JobConsole(Style style)
    : style_(style),
      channels_{{{STDOUT_FILENO, isatty(STDOUT_FILENO) == 1},
                 {STDERR_FILENO, isatty(STDERR_FILENO) == 1}}},
      shows_progress_(can_redraw_standard_error()) {}

JobConsole::~JobConsole() { clear_progress(); }

void JobConsole::write(const LogSource& source, std::string_view text) {
  if (text.empty()) return;
  Channel& channel = channel_of(source);
  clear_progress();
  const std::pair writer(source.container, source.file);
  if (channel.unfinished_line_of.value_or(writer) != writer) send(channel, "\n");
  write_heading(source, channel);
  if (channel.is_terminal) return send(channel, for_terminal(source, text));
  send(channel, std::string(text));
  channel.unfinished_line_of = text.ends_with('\n') ? std::nullopt : std::optional(writer);
}

void JobConsole::write_heading(const LogSource& source, Channel& channel) {
  if (source.file.empty() && channel.heading.empty()) return;
  const char* const stream = source.stream == wire::LogStream::OUTPUT ? "stdout" : "stderr";
  std::string heading = fmt::format("==> {}/{} <==\n", source.container_name,
                                    source.file.empty() ? stream : printable(source.file));
  if (heading != channel.heading) send(channel, channel.heading = std::move(heading));
}

void JobConsole::end_unfinished_line(const LogSource& source) {
  if (style_.many_tasks && channel_of(source).unfinished_line_of) write(source, "\n");
}

void JobConsole::notice(std::string_view sentence) {
  clear_progress();
  if (std::exchange(channels_[1].unfinished_line_of, std::nullopt)) send_decoration("\n");
  queue_.add(sentence.size(), [text = std::string(sentence)] { print_notice(text); });
}

bool JobConsole::has_room() { return queue_.backlog() < kMostUnwrittenBytes; }

void JobConsole::send(const Channel& channel, std::string bytes) {
  const size_t size = bytes.size();
  queue_.add(size, [to = channel.descriptor, bytes = std::move(bytes)] { write_fully(to, bytes); });
}

// Writes to standard error. Unlike with a task's output, a failure is ignored.
void JobConsole::send_decoration(std::string text) {
  const size_t size = text.size();
  queue_.add(size, [text = std::move(text)] { std::fputs(text.c_str(), stderr); });
}

void JobConsole::progress(std::string line) {
  line.resize(std::min(line.size(), terminal_columns() - 1));  // A wrapped line cannot be erased.
  if (!shows_progress_ || line == progress_ || queue_.backlog() > 0) return;
  progress_ = std::move(line);
  send_decoration(kEraseLine + progress_);
}

JobConsole::Channel& JobConsole::channel_of(const LogSource& source) {
  return channels_[source.stream == wire::LogStream::OUTPUT ? 0 : 1];
}

std::string JobConsole::for_terminal(const LogSource& source, std::string_view text) const {
  if (text.ends_with('\n')) text.remove_suffix(1);
  const std::string label =
      source.task == kNoTaskIndex ? source.container_name : std::to_string(source.task);
  const std::string prefix = style_.many_tasks ? fmt::format("[{}] ", label) : "";
  std::string shown;
  for (absl::string_view piece :
       absl::StrSplit(absl::string_view(text.data(), text.size()), '\n')) {
    std::string_view line(piece.data(), piece.size());
    if (line.ends_with('\r')) line.remove_suffix(1);
    shown += prefix + (style_.escape_controls ? printable_lines(line) : std::string(line)) + '\n';
  }
  return shown;
}

void JobConsole::clear_progress() {
  if (!progress_.empty()) send_decoration(kEraseLine);
  progress_.clear();
}

}  // namespace heddle
