#pragma once

#include <deque>
#include <map>

#include "messages/public/client.capnp.h"
#include "policies/model/ids.h"
#include "tools/client/log_lines.h"

namespace heddle {

// Which of a container's logs are wanted, and for whom.
struct LogChoice {
  uint64_t follower = 0;  // The job's follower id, if its tasks should wait for this reader.
  std::optional<std::string> file;  // Read only this file, and send it to standard output.
  bool only_names = false;
};

// A reader's place in one container's logs. A task has two logs, standard output and error, which
// are read side by side. Any other container's folder is read in rounds: a listing, and then each
// file that has grown.
class ContainerLog {
 public:
  static constexpr unsigned kCursors = 2;

  struct Progress {
    bool got_data = false;
    bool more = false;
    bool skipped = false;  // Bytes were dropped before they were read.
    bool missing = false;
  };

  ContainerLog(ApplicationId application, wire::ContainerReport::Reader container,
               LogChoice choice = {});

  // Makes the next round the last: the container has ended, or the reader is not following it.
  void begin_last_round();
  // ask() fills this many cursors, and take() gets the chunks that answer them, from `first` on.
  unsigned cursors() const { return lists_files_ ? 1 : kCursors; }
  void ask(capnp::List<wire::LogCursor>::Builder cursors, unsigned first) const;
  Progress take(capnp::List<wire::LogChunk>::Reader chunks, unsigned first, LogSink& sink);
  // Like ask() and take(), but the kCursors cursors read no data. They only tell the supervisor
  // that the follower is still there, and get the logs' sizes.
  void ask_to_wait(capnp::List<wire::LogCursor>::Builder cursors, unsigned first) const;
  void take_ends(capnp::List<wire::LogChunk>::Reader chunks, unsigned first);
  // Passes on last lines that lack a line break.
  void finish(LogSink& sink);

  // Whether some wanted output could not be shown. A notice has said so.
  bool has_lost_bytes() const;
  // Whether the node has reported bytes that are still to be read.
  bool is_behind() const;
  // The sizes of the chosen files, by name.
  const std::map<std::string, uint64_t>& listing() const { return listing_; }

 private:
  struct File {
    LogLines lines;
    bool is_left_out = false;
    bool was_missing = false;
  };

  Progress take_streams(capnp::List<wire::LogChunk>::Reader chunks, unsigned first, LogSink& sink);
  Progress take_listing(wire::LogChunk::Reader chunk);
  Progress take_file(wire::LogChunk::Reader chunk, LogSink& sink);
  Progress make_do_without_files(LogSink& sink);
  LogLines lines_of(const std::string& name) const;
  void plan_round();

  LogChoice choice_;
  uint32_t attempt_;
  std::array<LogLines, kCursors> streams_;
  bool lists_files_;
  bool is_last_round_ = false;
  bool lacks_chosen_files_ = false;
  std::string listed_until_;  // The last name received, while a listing comes in pages.
  std::map<std::string, uint64_t> listing_;
  std::map<std::string, File> files_;
  std::deque<std::string> unread_;  // What is left of this round.
};

// For a container whose program ran, and whose node has no log of it.
std::string describe_missing_log(uint32_t task, std::string_view node);

}  // namespace heddle
