#include "actors/agent/localization/hadoop_command.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>

#include <cinttypes>
#include <cstdio>

#include "actors/agent/isolation/accounts.h"
#include "actors/agent/isolation/folder_tree.h"
#include "actors/agent/isolation/new_tree.h"
#include "actors/agent/isolation/supervisor_handle.h"
#include "actors/agent/isolation/supervisor_pool.h"
#include "actors/agent/localization/local_resource.h"
#include "actors/agent/logs/log_reader.h"
#include "actors/agent/supervisor/capped_log.h"
#include "actors/agent/supervisor/run_files.h"
#include "actors/agent/supervisor/small_files.h"
#include "policies/config/keys/agent_keys.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr int kStopPollMs = 50;
constexpr int64_t kCommandLogBytes = int64_t{4} << 20;
constexpr size_t kCommandErrorBytes = 4096;
constexpr const char* kCommandTokensFile = "tokens";

RunStatus run_supervised(const std::filesystem::path& program,
                         const std::filesystem::path& run_folder, RunSpec spec,
                         const std::stop_token& stop) {
  KJ_DEFER(remove_tree(run_folder));
  SupervisorPool pool(program);
  SupervisorHandle supervisor = pool.start(run_folder, std::move(spec));
  while (supervisor.is_alive()) {
    if (stop.stop_requested()) supervisor.order(StopSignal::kill);
    pollfd events{supervisor.descriptor(), POLLIN};
    poll(&events, 1, kStopPollMs);
  }
  OrphanSearch search;
  supervisor.kill_orphans(search);
  pool.take_back(supervisor);
  return supervisor.status();
}

}  // namespace

HadoopCommand::HadoopCommand(const Download& download, const MachineSettings& settings,
                             const NodeFolders& folders, std::stop_token stop)
    : download_(download),
      settings_(settings),
      folders_(folders),
      stop_(std::move(stop)),
      folder_(download.folder / "command") {
  make_folder_for(download.account, folder_);
  const ActingAs user(download.account);
  NewTree(folder_, {"its folder", settings.hadoop.resource_limits})
      .add_file(kCommandTokensFile, 0600, download.credentials);
}

std::vector<SourceStatus> HadoopCommand::statuses(const std::vector<std::string>& paths) {
  // The word "status" tells these lines from any logging that the command prints among them.
  std::vector<std::string> arguments{"status %Y %b %a"};
  for (const std::string& path : paths) arguments.push_back(argument_for(path));
  const std::string output = run("-stat", arguments);
  std::vector<SourceStatus> statuses;
  for (const std::string& line : split_list(output, '\n')) {
    SourceStatus status;
    if (std::sscanf(line.c_str(), "status %18" SCNd64 " %18" SCNd64 " %6o", &status.modified_at_ms,
                    &status.size_bytes, &status.mode) == 3) {
      statuses.push_back(status);
    }
  }
  if (statuses.size() != paths.size()) {
    throw std::runtime_error(fmt::format("`{} fs -stat` printed {}, which is not the file's status",
                                         settings_.hadoop.command, in_quotes(output)));
  }
  return statuses;
}

std::filesystem::path HadoopCommand::get() {
  run("-get", {argument_for(download_.resource.path), "copy"});
  return folder_ / "copy";
}

// Escapes the path, since `hadoop fs` treats every path as a glob.
std::string HadoopCommand::argument_for(const std::string& path) const {
  LocalResource named = download_.resource;
  named.path.clear();
  for (const char character : path) {
    if (std::string_view("*?[]{}\\").find(character) != std::string_view::npos) named.path += '\\';
    named.path += character;
  }
  return named.url();
}

std::string HadoopCommand::run(const std::string& action,
                               const std::vector<std::string>& arguments) {
  const std::string& command = settings_.hadoop.command;
  const std::filesystem::path logs = download_.folder / ("logs" + action);
  make_folder_for(Account(), logs);
  RunSpec spec{.log_folder = logs,
               .log_limit_bytes = kCommandLogBytes,
               .folder = folder_,
               .arguments = {command, "fs", action},
               .environment = settings_.hadoop.command_environment,
               .account = download_.account.ids};
  spec.arguments.insert(spec.arguments.end(), arguments.begin(), arguments.end());
  set_variable(spec, "HADOOP_USER_NAME=" + download_.user);
  set_variable(spec, "HADOOP_TOKEN_FILE_LOCATION=" + (folder_ / kCommandTokensFile).string());

  const RunStatus status = run_supervised(
      settings_.supervisor, folders_.runs() / download_.folder.filename(), std::move(spec), stop_);
  if (status.end == RunStatus::End::launch_failed) {
    throw std::runtime_error(
        fmt::format("the node cannot run {}, which reads that file system; put it on the agent's "
                    "PATH, or set {}",
                    command, keys::kHadoopCommand));
  }
  if (status.end != RunStatus::End::exited || status.wait_status != 0) {
    throw std::runtime_error(
        fmt::format("`{} fs {}` failed: {}", command, action,
                    open_log_folder(logs).tail(kErrorLog.usual, kCommandErrorBytes)));
  }
  return read_small_file(logs / kOutputLog.usual);
}

}  // namespace heddle
