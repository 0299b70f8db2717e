#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "actors/runtime/wire_values.h"
#include "policies/setting_text.h"
#include "tools/cli/json_output.h"
#include "tools/cli/table.h"
#include "tools/cli/terminal.h"
#include "tools/client/application_report.h"
#include "tools/client/client_settings.h"
#include "tools/client/container_log.h"
#include "tools/client/job_watch.h"
#include "tools/client/manager_client.h"

namespace heddle {
namespace {

// Gathers the logs into one JSON document.
class JsonLogSink final : public LogSink {
 public:
  void begin(ApplicationId application, wire::ContainerReport::Reader container) {
    logs_.push_back({{"container", name_of(application, container)},
                     {"index", container.getTaskIndex()},
                     {"stdout", ""},
                     {"stderr", ""},
                     {"files", Json::object()}});
  }
  void write(const LogSource& source, std::string_view text) override {
    const char* const stream = source.stream == wire::LogStream::OUTPUT ? "stdout" : "stderr";
    Json& log = source.file.empty() ? logs_.back()[stream] : logs_.back()["files"][source.file];
    if (log.is_null()) log = "";
    log.get_ref<std::string&>() += text;
  }
  void notice(std::string_view sentence) override { print_notice(sentence); }
  void print_all() { print_json({{"logs", std::move(logs_)}}); }

 private:
  Json logs_ = Json::array();
};

// Reads what the containers have written so far, one after another.
class LogSnapshot {
 public:
  LogSnapshot(ManagerClient& client, ApplicationId application, LogChoice choice, LogSink& sink)
      : client_(client), application_(application), choice_(std::move(choice)), sink_(sink) {}

  // Returns the sizes of the files that were listed, by name.
  std::map<std::string, uint64_t> show(wire::ContainerReport::Reader container) {
    // A live one may have started unseen, on a node that has not reported since a restart.
    const bool never_ran =
        container.getStartedAt() == 0 && container.getState() == wire::ContainerState::COMPLETE;
    if (never_ran || unreachable_.contains(container.getNode())) return {};
    ContainerLog log(application_, container, choice_);
    log.begin_last_round();
    read_to_the_end(container, log);
    log.finish(sink_);
    lost_output_ |= log.has_lost_bytes();
    return log.listing();
  }

  bool is_whole() const { return unreachable_.empty() && !lost_output_; }

 private:
  void read_to_the_end(wire::ContainerReport::Reader container, ContainerLog& log) {
    const bool running = container.getState() != wire::ContainerState::COMPLETE;
    for (bool first = true;; first = false) {
      const Message reply = fetch_chunks(container.getNode(), log);
      if (!reply) return;
      sink_.flush();
      const auto progress = log.take(reply.as<wire::Reply>().getLogs(), 0, sink_);
      if (progress.missing && !progress.more && container.getStartedAt() != 0) {
        sink_.notice(describe_missing_log(container.getTaskIndex(), view(container.getNode())));
        lost_output_ = true;
      }
      // A task that writes faster than we read has no end to reach.
      const bool outrun = running && !first && progress.skipped;
      if (!progress.more || outrun) return;
    }
  }

  // Nothing, and a notice, if the node's logs cannot be had.
  Message fetch_chunks(const std::string& node, const ContainerLog& log) {
    try {
      return client_.call([&](wire::Request::Builder request) {
        auto logs = request.initLogs();
        to_wire(application_, logs.initApplication());
        logs.setNode(node);
        log.ask(logs.initCursors(log.cursors()), 0);
      });
    } catch (const InputError& error) {
      sink_.notice(fmt::format("cannot read the logs on {}: {}", node, error.what()));
      unreachable_.insert(node);
      return {};
    }
  }

  ManagerClient& client_;
  const ApplicationId application_;
  const LogChoice choice_;
  LogSink& sink_;
  std::set<std::string> unreachable_;
  bool lost_output_ = false;
};

using LoggedContainers = std::vector<wire::ContainerReport::Reader>;

// A master's containers are numbered as they came, and the manager keeps only the last that ended.
bool tell_of_unlisted(const LoggedContainers& containers, std::optional<uint32_t> task,
                      LogSink& sink) {
  const uint32_t count = containers.empty() ? 0 : containers.back().getTaskIndex() + 1;
  const bool is_listed = std::ranges::any_of(
      containers, [&](const auto& container) { return container.getTaskIndex() == task; });
  if (count <= containers.size() || is_listed) return false;
  sink.notice(fmt::format(
      "the manager no longer lists {} of the application's {} containers; their logs are in "
      "yarn.nodemanager.log-dirs on their nodes",
      count - containers.size(), count));
  return true;
}

void list_files(ApplicationId id, const LoggedContainers& containers, LogSnapshot& snapshot,
                bool as_json) {
  Json files = Json::array();
  Table table({"TASK", "CONTAINER", "BYTES", "FILE"});
  for (const auto container : containers) {
    for (const auto& [name, bytes] : snapshot.show(container)) {
      const uint32_t task = container.getTaskIndex();
      files.push_back({{"container", name_of(id, container)},
                       {"index", task},
                       {"name", name},
                       {"bytes", bytes}});
      table.add({std::to_string(task), name_of(id, container), std::to_string(bytes), name});
    }
  }
  as_json ? print_json({{"files", std::move(files)}}) : print(table.to_string());
}

// True if any container had a file that is chosen.
bool print_logs(ApplicationId id, const LoggedContainers& containers, LogSnapshot& snapshot,
                JsonLogSink* document) {
  bool found_file = false;
  for (const auto container : containers) {
    if (document != nullptr) document->begin(id, container);
    found_file |= !snapshot.show(container).empty();
  }
  if (document != nullptr) document->print_all();
  return found_file;
}

int show_logs(const Arguments& arguments) {
  const ApplicationId id = application_argument(arguments);
  const std::optional<uint32_t> task = arguments.integer("--task", 0, UINT32_MAX);
  const LogChoice choice{.file = arguments.text("--file"), .only_names = arguments.flag("--list")};
  const bool follow = arguments.flag("--follow");
  if (follow && (arguments.json() || choice.only_names)) {
    throw UsageError(
        fmt::format("{} does not go with --follow", arguments.json() ? "--json" : "--list"));
  }
  const ClientSettings settings = client_settings(arguments);
  ManagerClient client(settings.manager);
  const Message reply = fetch_report(client, id, /*with_view=*/false);
  const auto report = reply.as<wire::Reply>().getApplication();
  if (report.getSummary().getHidden()) throw InputError(report.getDiagnostics().cStr());
  const uint32_t tasks = report.getSummary().getTasks();
  const bool has_master = report.getSummary().hasAttempt();
  if (task && !has_master && *task >= tasks) {
    throw InputError(
        fmt::format("{} has no task {}; its tasks are 0 to {}", to_string(id), *task, tasks - 1));
  }

  JobConsole console({.many_tasks = (tasks > 1 || (has_master && !choice.file)) && !task,
                      .escape_controls = true});
  LoggedContainers containers = containers_by_task(report);
  bool is_whole = !has_master || !tell_of_unlisted(containers, task, console);
  std::erase_if(containers, [&](auto each) { return task && each.getTaskIndex() != task; });
  bool found_file = true;
  if (follow) {
    const WatchOutcome outcome = watch_job(client, console,
                                           {.application = id,
                                            .patience = settings.patience,
                                            .show_output = true,
                                            .logs = choice,
                                            .only_task = task});
    is_whole &= !outcome.lost_output;
    found_file = outcome.found_file;
  } else {
    JsonLogSink document;
    LogSnapshot snapshot(client, id, choice,
                         arguments.json() ? static_cast<LogSink&>(document) : console);
    if (choice.only_names) {
      list_files(id, containers, snapshot, arguments.json());
    } else {
      found_file = print_logs(id, containers, snapshot, arguments.json() ? &document : nullptr);
    }
    is_whole &= snapshot.is_whole();
  }
  console.flush();
  if (choice.file && !found_file && is_whole) {
    throw InputError(fmt::format("there is no log named {}; `heddle logs --list {}` names them",
                                 in_quotes(*choice.file), to_string(id)));
  }
  return is_whole ? kExitDone : kExitFailed;
}

const Registration kLogs(
    {.name = "logs",
     .summary = "Print the output and the log files of an application's containers",
     .options = {application_option(),
                 {"-f,--follow", "", "Go on printing until the application ends"},
                 {"--task", "INDEX", "Only this task's"},
                 {"--file", "NAME", "Only this file of each log folder, as it is"},
                 {"--list", "", "Name the files, with their sizes"}},
     .prints_data = true,
     .run = show_logs});

}  // namespace
}  // namespace heddle
