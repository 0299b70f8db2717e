#include "tools/client/container_log.h"

#include <fmt/core.h>

#include <algorithm>

#include "actors/gateway/reports/report_fields.h"
#include "policies/config/keys/agent_keys.h"
#include "policies/model/setting_text.h"
#include "tools/client/application_report.h"

namespace heddle {
namespace {

// These logs are shown first, in this order, so that the launch's output precedes the program's.
constexpr std::array<std::string_view, 4> kStandardLogs{"prelaunch.out", "prelaunch.err", "stdout",
                                                        "stderr"};

size_t rank_of_log(const std::string& name) {
  return std::ranges::find(kStandardLogs, name) - kStandardLogs.begin();
}

LogLines standard_lines(ApplicationId application, wire::ContainerReport::Reader container,
                        wire::LogStream stream) {
  return {
      {container.getId(), container.getTaskIndex(), stream, "", name_of(application, container)},
      stream == wire::LogStream::OUTPUT ? "standard output" : "standard error"};
}

}  // namespace

ContainerLog::ContainerLog(ApplicationId application, wire::ContainerReport::Reader container,
                           LogChoice choice)
    : choice_(std::move(choice)),
      attempt_(container.getAttempt()),
      streams_{standard_lines(application, container, wire::LogStream::OUTPUT),
               standard_lines(application, container, wire::LogStream::ERROR)},
      lists_files_(container.getAttempt() != 0 || choice_.file || choice_.only_names) {}

void ContainerLog::begin_last_round() {
  if (std::exchange(is_last_round_, true)) return;
  listed_until_.clear();
  unread_.clear();
}

void ContainerLog::ask(capnp::List<wire::LogCursor>::Builder cursors, unsigned first) const {
  if (!lists_files_) {
    for (const LogLines& stream : streams_) {
      auto cursor = cursors[first++];
      cursor.setContainer(stream.source().container);
      cursor.setStream(stream.source().stream);
      cursor.setOffset(stream.offset());
      cursor.setFollower(choice_.follower);
    }
    return;
  }
  auto cursor = cursors[first];
  const std::string& name = unread_.empty() ? listed_until_ : unread_.front();
  cursor.setContainer(streams_[0].source().container);
  cursor.setAttempt(attempt_);
  cursor.setFile(kj::arrayPtr(name.data(), name.size()).asBytes());
  unread_.empty() ? cursor.setWant(wire::LogCursor::Want::FILES)
                  : cursor.setOffset(files_.at(name).lines.offset());
}

void ContainerLog::ask_to_wait(capnp::List<wire::LogCursor>::Builder cursors,
                               unsigned first) const {
  ask(cursors, first);
  for (unsigned i = 0; i < kCursors; ++i) cursors[first + i].setWant(wire::LogCursor::Want::END);
}

void ContainerLog::take_ends(capnp::List<wire::LogChunk>::Reader chunks, unsigned first) {
  for (LogLines& stream : streams_) stream.note_end(chunks[first++].getEnd());
}

ContainerLog::Progress ContainerLog::take(capnp::List<wire::LogChunk>::Reader chunks,
                                          unsigned first, LogSink& sink) {
  if (!lists_files_) return take_streams(chunks, first, sink);
  if (!chunks[first].getKnowsFiles()) return make_do_without_files(sink);
  return unread_.empty() ? take_listing(chunks[first]) : take_file(chunks[first], sink);
}

ContainerLog::Progress ContainerLog::take_streams(capnp::List<wire::LogChunk>::Reader chunks,
                                                  unsigned first, LogSink& sink) {
  take_ends(chunks, first);
  Progress progress;
  for (LogLines& stream : streams_) {
    const auto chunk = chunks[first++];
    progress.missing |= chunk.getMissing();
    if (chunk.getMissing()) continue;
    progress.more |= chunk.getMore();
    progress.got_data |= chunk.getData().size() > 0;
    progress.skipped |= stream.take(chunk, sink);
  }
  return progress;
}

ContainerLog::Progress ContainerLog::make_do_without_files(LogSink& sink) {
  if (!lacks_chosen_files_) {
    sink.notice(fmt::format(
        "the agent of {} is of an older release, and gives no log but standard output and "
        "error; upgrade it",
        streams_[0].source().owner()));
  }
  lacks_chosen_files_ = lists_files_ = choice_.file || choice_.only_names;
  return {.more = !lists_files_};
}

ContainerLog::Progress ContainerLog::take_listing(wire::LogChunk::Reader chunk) {
  if (listed_until_.empty()) listing_.clear();
  for (const auto file : chunk.getFiles()) {
    listed_until_.assign(file.getName().begin(), file.getName().end());
    if (choice_.file.value_or(listed_until_) == listed_until_)
      listing_[listed_until_] = file.getEnd();
  }
  if (chunk.getMore()) return {.got_data = chunk.getFiles().size() > 0, .more = true};
  listed_until_.clear();
  if (!choice_.only_names) plan_round();
  return {.more = !unread_.empty(), .missing = chunk.getMissing()};
}

void ContainerLog::plan_round() {
  for (const auto& [name, end] : listing_) {
    if (!files_.contains(name)) files_.emplace(name, File{lines_of(name)});
    File& file = files_.at(name);
    file.lines.note_size(end);
    if (file.lines.is_behind() && !file.is_left_out) unread_.push_back(name);
  }
  std::ranges::stable_sort(unread_, {}, rank_of_log);
}

LogLines ContainerLog::lines_of(const std::string& name) const {
  const bool is_errors = lower_case(name).find("stderr") != name.npos || name.ends_with(".err");
  LogSource source = streams_[is_errors && !choice_.file ? 1 : 0].source();
  if (rank_of_log(name) == kStandardLogs.size() && !choice_.file) source.file = name;
  return {std::move(source), fmt::format("file {}", in_quotes(name))};
}

ContainerLog::Progress ContainerLog::take_file(wire::LogChunk::Reader chunk, LogSink& sink) {
  File& file = files_.at(unread_.front());
  if (!std::exchange(file.was_missing, chunk.getMissing()) && chunk.getMissing()) {
    // The file may have been renamed, or the whole folder may have expired. List again to find out.
    unread_.clear();
    return {.more = true};
  }
  const LogSource& source = file.lines.source();
  const auto data = chunk.getData();
  if (chunk.getMissing()) {
    file.is_left_out = lacks_chosen_files_ = true;
    sink.notice(fmt::format("the node of {} cannot read its file {}", source.owner(),
                            in_quotes(unread_.front())));
  } else if (!source.file.empty() && file.lines.offset() == 0 && std::ranges::count(data, 0) > 0) {
    file.is_left_out = true;
    sink.notice(fmt::format(
        "{} of {} is not text; `heddle logs --container {} --file NAME` gives its {} bytes",
        in_quotes(source.file), source.owner(), source.container_name, chunk.getEnd()));
  } else {
    file.lines.take(chunk, sink);
  }
  if (file.is_left_out || !file.lines.is_behind() || !chunk.getMore()) {
    if (is_last_round_) file.lines.finish(sink);
    unread_.pop_front();
  }
  return {.got_data = data.size() > 0, .more = !unread_.empty()};
}

void ContainerLog::finish(LogSink& sink) {
  for (LogLines& stream : streams_) stream.finish(sink);
  for (auto& [name, file] : files_) file.lines.finish(sink);
}

bool ContainerLog::has_lost_bytes() const {
  return lacks_chosen_files_ || std::ranges::any_of(streams_, &LogLines::has_lost_bytes) ||
         std::ranges::any_of(files_,
                             [](const auto& each) { return each.second.lines.has_lost_bytes(); });
}

bool ContainerLog::is_behind() const { return std::ranges::any_of(streams_, &LogLines::is_behind); }

std::string describe_missing_log(uint32_t task, std::string_view node) {
  return fmt::format("{} no longer has the log of task {}; {} says how long logs are kept", node,
                     task, keys::kLogRetention);
}

}  // namespace heddle
