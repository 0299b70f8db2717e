#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "messages/public/values.capnp.h"
#include "tools/client/output_queue.h"

namespace heddle {

// The task index of a container that the manager no longer lists.
inline constexpr uint32_t kNoTaskIndex = UINT32_MAX;

// The container and log that some output came from.
struct LogSource {
  uint64_t container = 0;
  uint32_t task = 0;
  wire::LogStream stream{};  // Which of this process's streams it goes to.
  std::string file;          // In its log folder. Empty for its standard output and error.
  std::string container_name;

  // "task 3", or the container's name.
  std::string owner() const;
};

// Where the tasks' output goes. Text ends at a line break, unless the line is the log's last or is
// too long to hold back.
class LogSink {
 public:
  virtual ~LogSink() = default;
  virtual void write(const LogSource& source, std::string_view text) = 0;
  // Called when the log has ended without a final line break.
  virtual void end_unfinished_line(const LogSource& /*source*/) {}
  virtual void notice(std::string_view sentence) = 0;
  // False while the sink is backed up, so that no more should be read. This and flush() throw
  // OutputClosed.
  virtual bool has_room() { return true; }
  virtual void flush() {}
};

// Standard output and error, shared by the tasks' lines, this command's notices and a line of
// progress. Only flush() blocks on a slow reader.
class JobConsole final : public LogSink {
 public:
  struct Style {
    // On a terminal, each line then starts with its task's index. Through a pipe, a job of one task
    // gives exactly the bytes that it wrote, even without a final line break.
    bool many_tasks = false;
    // Set it when the job may be another user's, whose output must not control this terminal.
    bool escape_controls = false;
  };

  explicit JobConsole(Style style);
  ~JobConsole() override;

  void write(const LogSource& source, std::string_view text) override;
  void end_unfinished_line(const LogSource& source) override;
  void notice(std::string_view sentence) override;
  bool has_room() override;
  void flush() override { queue_.flush(); }

  bool shows_progress() const { return shows_progress_; }
  // Stays on the terminal's last line until something else is written.
  void progress(std::string line);
  void clear_progress();

 private:
  struct Channel {
    int descriptor;
    bool is_terminal;
    std::optional<std::pair<uint64_t, std::string>> unfinished_line_of;  // A container and a file.
    std::string heading;  // The last one written. Empty until a named file needs one.
  };

  Channel& channel_of(const LogSource& source);
  std::string for_terminal(const LogSource& source, std::string_view text) const;
  void send(const Channel& channel, std::string bytes);
  void send_decoration(std::string text);
  void write_heading(const LogSource& source, Channel& channel);

  const Style style_;
  std::array<Channel, 2> channels_;
  const bool shows_progress_;
  std::string progress_;
  OutputQueue queue_;
};

}  // namespace heddle
