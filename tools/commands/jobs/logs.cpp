#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "actors/gateway/reports/report_fields.h"
#include "actors/runtime/wire_values.h"
#include "policies/model/container_name.h"
#include "policies/model/exit_status.h"
#include "policies/model/setting_text.h"
#include "tools/cli/json_output.h"
#include "tools/cli/table.h"
#include "tools/cli/terminal.h"
#include "tools/client/application_report.h"
#include "tools/client/client_settings.h"
#include "tools/client/container_log.h"
#include "tools/client/container_search.h"
#include "tools/client/job_watch.h"
#include "tools/client/manager_client.h"

namespace heddle {
namespace {

Json index_json(wire::ContainerReport::Reader container) {
  return container.getTaskIndex() == kNoTaskIndex ? Json() : Json(container.getTaskIndex());
}

// Gathers the logs into one JSON document.
class JsonLogSink final : public LogSink {
 public:
  void begin(ApplicationId application, wire::ContainerReport::Reader container) {
    logs_.push_back({{"container", name_of(application, container)},
                     {"index", index_json(container)},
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
    // A live one may have started unseen, on a node that has not reported since a restart. So may
    // one that was killed before a stock node's next heartbeat.
    const bool may_be_unseen =
        container.getAttempt() != 0 && container.getExitStatus() != exit_status::kAborted;
    const bool never_ran = !may_be_unseen && container.getStartedAt() == 0 &&
                           container.getState() == wire::ContainerState::COMPLETE;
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

// The containers whose logs are asked for.
class ChosenContainers {
 public:
  // Throws InputError.
  ChosenContainers(ManagerClient& client, ApplicationId id, const Arguments& arguments)
      : task(arguments.integer("--task", 0, UINT32_MAX)),
        reply_(fetch_report(client, id, /*with_view=*/false)) {
    if (summary().getHidden()) throw InputError(report().getDiagnostics().cStr());
    const auto name = arguments.text("--container");
    if (name) container = parse_container_name(id, *name).value_or(NamedContainer()).id.value;
    if (summary().hasAttempt() && !task && (!container || listed().empty())) {
      on_agents_ = search_agents(client, id);
      reply_ = fetch_report(client, id, /*with_view=*/false);  // Some may have begun meanwhile.
      for (const auto each : report().getContainers()) on_agents_.reports.erase(each.getId());
    }
    if (task && !summary().hasAttempt() && *task >= summary().getTasks()) {
      throw InputError(fmt::format("{} has no task {}; its tasks are 0 to {}", to_string(id), *task,
                                   summary().getTasks() - 1));
    }
    const bool may_come = task && (!summary().hasAttempt() || arguments.flag("--follow"));
    if ((name || (task && !may_come)) && listed().empty() && unlisted().empty()) {
      throw InputError(fmt::format(
          "no container of {} is known as {}; `heddle logs --list {}` names those with logs",
          to_string(id), name ? in_quotes(*name) : fmt::format("task {}", *task), to_string(id)));
    }
  }

  wire::ApplicationSummary::Reader summary() const { return report().getSummary(); }
  LoggedContainers listed() const { return chosen_among(containers_by_task(report())); }
  // Those that only their agents know.
  LoggedContainers unlisted() const {
    LoggedContainers all;
    for (const auto& [id, each] : on_agents_.reports)
      all.push_back(each.as<wire::ContainerReport>());
    return chosen_among(std::move(all));
  }

  // False, with a notice, if some may be missing. A master's containers are numbered as they came.
  bool check_all_found(LogSink& sink) const {
    if (on_agents_.silent_agents == 0 || container) return true;
    const LoggedContainers known = listed();
    const size_t count = known.empty() ? 0 : size_t{known.back().getTaskIndex()} + 1;
    if (count <= known.size() + on_agents_.reports.size()) return true;
    sink.notice(fmt::format(
        "{} of the application's containers were not found, and {} of the agents could not be "
        "asked; see `heddle nodes`",
        count - known.size() - on_agents_.reports.size(), on_agents_.silent_agents));
    return false;
  }

  const std::optional<uint32_t> task;
  std::optional<uint64_t> container;

 private:
  wire::ApplicationReport::Reader report() const {
    return reply_.as<wire::Reply>().getApplication();
  }
  LoggedContainers chosen_among(LoggedContainers all) const {
    std::erase_if(all, [this](wire::ContainerReport::Reader each) {
      return (task && each.getTaskIndex() != task) || (container && each.getId() != container);
    });
    return all;
  }

  Message reply_;
  ContainersWithLogs on_agents_;
};

void list_files(ApplicationId id, const LoggedContainers& containers, LogSnapshot& snapshot,
                bool as_json) {
  Json files = Json::array();
  Table table({"TASK", "CONTAINER", "BYTES", "FILE"});
  for (const auto container : containers) {
    for (const auto& [name, bytes] : snapshot.show(container)) {
      const Json index = index_json(container);
      files.push_back({{"container", name_of(id, container)},
                       {"index", index},
                       {"name", name},
                       {"bytes", bytes}});
      table.add({index.is_null() ? "-" : index.dump(), name_of(id, container),
                 std::to_string(bytes), name});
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
  const LogChoice choice{.file = arguments.text("--file"), .only_names = arguments.flag("--list")};
  const bool follow = arguments.flag("--follow");
  if (follow && (arguments.json() || choice.only_names)) {
    throw UsageError(
        fmt::format("{} does not go with --follow", arguments.json() ? "--json" : "--list"));
  }
  const ClientSettings settings = client_settings(arguments);
  ManagerClient client(settings.manager);
  const ChosenContainers chosen(client, id, arguments);
  const bool has_many =
      chosen.summary().hasAttempt() ? !choice.file : chosen.summary().getTasks() > 1;
  JobConsole console(
      {.many_tasks = has_many && !chosen.task && !chosen.container, .escape_controls = true});
  JsonLogSink document;
  LogSnapshot snapshot(client, id, choice,
                       arguments.json() ? static_cast<LogSink&>(document) : console);
  LoggedContainers containers = chosen.unlisted();
  if (!follow) std::ranges::copy(chosen.listed(), std::back_inserter(containers));
  bool found_file = true;
  if (choice.only_names) {
    list_files(id, containers, snapshot, arguments.json());
  } else {
    found_file = print_logs(id, containers, snapshot, arguments.json() ? &document : nullptr);
  }
  bool is_whole = chosen.check_all_found(console) && snapshot.is_whole();
  if (follow) {
    const WatchOutcome outcome = watch_job(client, console,
                                           {.application = id,
                                            .patience = settings.patience,
                                            .show_output = true,
                                            .logs = choice,
                                            .only_task = chosen.task,
                                            .only_container = chosen.container});
    is_whole &= !outcome.lost_output;
    found_file |= outcome.found_file;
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
                 {"--container", "ID", "Only this container's"},
                 {"--file", "NAME", "Only this file of each log folder, as it is"},
                 {"--list", "", "Name the files, with their sizes"}},
     .prints_data = true,
     .run = show_logs});

}  // namespace
}  // namespace heddle
